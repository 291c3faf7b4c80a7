"""The Sunnybrook cardiac data (Radau et al., 2009; CC0), as pictures with no geometry.

docs/training.md describes the folder's layout.
"""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, PIXEL_MM, WALL
from myofield.errors import InputError
from myofield_training.segmenter.slices import UNLABELLED, Slices, centred, joined, slices_of

HELD_OUT = tuple(f"SCD000{number:02d}01" for number in (3, 5, 13, 16, 19, 22, 27, 31, 35, 39, 43))
"""Never trained on: the two patients whose DICOM is public, and nine more of every pathology.
All but the second have long-axis cines."""
PHASES = 20
MASK_EXCESS_PIXELS, MASK_OFFSET_PIXELS = 0.55, 0.26
"""The masks are larger than the experts' contours, and lie too far up and left."""
ED_ENDO_BAND_MM, ES_ENDO_BAND_MM, EPI_BAND_MM = (-2, 0.5), (-4, 0.3), (-0.9, 1.7)
"""From a contour outwards: where other experts might have drawn it. Chosen on validation data."""


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read Sunnybrook's pictures from {path}: {error}") from error


def picture(archive: zipfile.ZipFile, name: str) -> Array:
    """One picture of an archive, in greys."""
    return np.array(Image.open(io.BytesIO(archive.read(name))).convert("L"))


def _distances_mm(archive: zipfile.ZipFile, name: str) -> Array:
    """From an expert's contour, and negative inside it."""
    mask = picture(archive, name) > 0
    inside, outside = map(ndimage.distance_transform_edt, (mask, ~mask))
    pixels = ndimage.gaussian_filter(np.where(mask, 0.5 - inside, outside - 0.5), 1)
    moved = ndimage.shift(pixels, MASK_OFFSET_PIXELS, order=1, mode="nearest")
    return PIXEL_MM * (moved + MASK_EXCESS_PIXELS)


def _labels(endo_mm: Array, epi_mm: Array | None, *, exact: bool) -> Array:
    if epi_mm is None:
        inner, outer = (0, 0) if exact else ES_ENDO_BAND_MM
        return np.select([endo_mm < inner, endo_mm < outer], [CAVITY, UNLABELLED])
    limits = (0, 0, 0, 0) if exact else (*ED_ENDO_BAND_MM, *EPI_BAND_MM)
    within = [own < at for own, at in zip((endo_mm, endo_mm, epi_mm, epi_mm), limits, strict=True)]
    return np.select(within, [CAVITY, UNLABELLED, WALL, UNLABELLED])


def labelled_slices(folder: Path, *, held_out: bool) -> Slices:
    """The short-axis images that experts outlined: the cavity, and at ED the wall too.

    For training, a band along each contour is left unlabelled. These experts took more of the
    trabeculae into the cavity than is now usual, and a network would learn that for real images.
    """
    parts = []
    with _archive(folder / "labelled.zip") as archive:
        names = set(archive.namelist())
        stems = sorted(n.removesuffix("_endo.png") for n in names if n.endswith("_endo.png"))
        for stem in (own for own in stems if own.startswith(HELD_OUT) == held_out):
            endo_mm, walled = _distances_mm(archive, f"{stem}_endo.png"), f"{stem}_epi.png" in names
            epi_mm = _distances_mm(archive, f"{stem}_epi.png") if walled else None
            pair = np.stack(
                [picture(archive, f"{stem}.png"), _labels(endo_mm, epi_mm, exact=held_out)]
            )
            image, labels = centred(pair, np.argwhere(endo_mm < PIXEL_MM).mean(axis=0))[:, None]
            classes = (WALL, CAVITY) if walled else (CAVITY,)
            parts.append(slices_of(image, labels, pixel_mm=PIXEL_MM, classes=classes))
    return joined(parts)


def cines(folder: Path, *, held_out: bool) -> Iterator[tuple[str, str, Array]]:
    """Each unlabelled series: its patient, its name, and its pictures.

    Those are (slices, PHASES, rows, columns). The short-axis stack is named `sax`.
    """
    for file in sorted((folder / "cine").glob("*.zip")):
        if (file.stem in HELD_OUT) == held_out:
            with _archive(file) as archive:
                names = sorted(archive.namelist())
                for series in sorted({name.split("/")[0] for name in names}):
                    own = np.array(
                        [picture(archive, n) for n in names if n.startswith(f"{series}/")]
                    )
                    yield file.stem, series, own.reshape(-1, PHASES, *own.shape[1:])
