"""Cine MR of a crude chest round a labelled heart, and any image as DICOM. It is no patient's."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset
from pydicom.uid import CTImageStorage, MRImageStorage, generate_uid
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.bundle.ct_space import AIR_HU
from myofield.data.study import Image, LabelMap
from myofield.geometry.affine import apply_affine

SIDE = 256
CYCLE_MS = 900
SIGNAL = {"lung": 25, "muscle": 130, "liver": 190, "fat": 480, "blood": 600}


def _slice(labels: Array, pixel_mm: float, rng: np.random.Generator) -> Array:
    x, y = (np.indices(labels.shape) - SIDE / 2) * pixel_mm
    heart = labels > 0
    radius_mm = pixel_mm * np.sqrt(heart.sum() / np.pi)
    beside = np.hypot((x + 0.75 * radius_mm) / 1.05, y / 1.1) / max(radius_mm, 1e-6)
    trunk = np.hypot((x - 15) / 150, (y - 25) / 115)
    tissues = [
        ("blood", labels == CAVITY),
        ("muscle", labels == WALL),
        ("blood", beside < 1),
        ("muscle", beside < 1.1),
        ("liver", (np.hypot(x + 30, y - 95) < 60) & (trunk < 0.85)),
        ("lung", trunk < 0.85),
        ("muscle", trunk < 0.93),
        ("fat", trunk < 1),
    ]
    image = np.select([where for _, where in tissues], [SIGNAL[name] for name, _ in tissues], 5.0)
    return np.abs(ndimage.gaussian_filter(image, 0.7) + rng.normal(0, 10, image.shape))


def images_of(stacks: Sequence[LabelMap]) -> list[Image]:
    """For stacks whose third axis runs through the slices."""
    rng, images = np.random.default_rng(0), []
    for stack in stacks:
        before = (SIDE - np.array(stack.labels.shape[:2])) // 2
        labels = np.pad(stack.labels, [*((n, SIDE) for n in before), (0, 0)])[:SIDE, :SIDE]
        affine = stack.voxel_to_patient.copy()
        affine[:3, 3] -= affine[:3, :2] @ before
        pixel_mm = float(np.linalg.norm(affine[:3, 0]))
        slices = [_slice(own, pixel_mm, rng) for own in np.moveaxis(labels, 2, 0)]
        images.append(Image(np.stack(slices, axis=-1).astype(np.uint16), affine))
    return images


def _uid(*parts: object) -> str:
    return generate_uid(entropy_srcs=["myofield phantom", str(parts)])


def _instance(image: Image, k: int, number: int, pixels: Array, **attributes: object) -> Dataset:
    """Slice k, as a classic instance."""
    affine, dataset = image.voxel_to_patient, Dataset()
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    dataset.set_pixel_data(
        np.ascontiguousarray(pixels), "MONOCHROME2", 16, generate_instance_uid=False
    )
    shared = {
        "StudyInstanceUID": _uid("study"),
        "SeriesInstanceUID": _uid("series"),
        "FrameOfReferenceUID": _uid("frame"),
        "PatientID": "phantom",
        "SeriesNumber": 1,
        "InstanceNumber": number,
        "PixelSpacing": sizes[:2].round(6).tolist(),
        "SliceThickness": sizes[2].round(6),
        "ImagePositionPatient": apply_affine(affine, (0, 0, k)).round(6).tolist(),
        "ImageOrientationPatient": (affine[:3, :3] / sizes).T[1::-1].round(8).ravel().tolist(),
    }
    for keyword, value in (shared | attributes).items():
        setattr(dataset, keyword, value)
    return dataset


def dicom_of(images: Sequence[Image]) -> list[Dataset]:
    """A cine as one series, slice by slice."""
    return [
        _instance(
            image,
            k,
            k * len(images) + phase + 1,
            image.pixels[..., k],
            SOPClassUID=MRImageStorage,
            SOPInstanceUID=_uid(k, phase),
            Modality="MR",
            TriggerTime=CYCLE_MS * phase // len(images),
        )
        for k in range(images[0].pixels.shape[2])
        for phase, image in enumerate(images)
    ]


def dicom_of_ct(scan: Image) -> list[Dataset]:
    return [
        _instance(
            scan,
            k,
            k + 1,
            (scan.pixels[..., k].astype(int).clip(AIR_HU) - AIR_HU).astype(np.uint16),
            SOPClassUID=CTImageStorage,
            SOPInstanceUID=_uid("CT", k),
            Modality="CT",
            RescaleSlope=1,
            RescaleIntercept=AIR_HU,
        )
        for k in range(scan.pixels.shape[2])
    ]
