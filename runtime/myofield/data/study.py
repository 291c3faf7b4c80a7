"""A study: what goes in. All geometry is in DICOM patient coordinates (LPS, mm)."""

from copy import copy
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from myofield.arrays import Array, read_only
from myofield.data.limits import MOST_SLICES, check_sides, check_size
from myofield.data.sources import DicomSource
from myofield.errors import InputError

FARTHEST_MM = 100_000
MOST_WEIGHT = 10_000
LABEL_ROUNDING = 0.01
"""How far from a whole number a label that was stored as a real one may lie."""
SUBJECT_RANGES = {"heart_rate_bpm": (20, 250), "height_cm": (30, 250), "weight_kg": (1, 400)}


class PointKind(IntEnum):
    UNLABELLED = 0
    """On the endocardium or the epicardium; which is found from the geometry."""
    ENDOCARDIUM = 1
    EPICARDIUM = 2
    MITRAL_VALVE = 3
    AORTIC_VALVE = 4
    RIGHT_VENTRICLE = 5
    """On the edge of its cavity: the free wall or the septum."""
    TRICUSPID_VALVE = 6
    PULMONARY_VALVE = 7


def _coordinates(values: Array, what: str, dtype: type) -> Array:
    if not (np.abs(values) <= FARTHEST_MM).all():
        raise InputError(f"{what} holds a value that is not finite or is beyond {FARTHEST_MM} mm")
    return read_only(values, dtype)


def _point(values: Array, what: str) -> Array:
    if np.shape(values) != (3,):
        raise InputError(f"{what} needs three numbers")
    return _coordinates(np.asarray(values), what, np.float64)


def _fractions(values: Array, phases: int) -> tuple[float, ...]:
    fractions = np.asarray(values, float)
    if fractions.shape != (phases,) or not ((fractions >= 0) & (fractions < 1)).all():
        raise InputError(f"each of the {phases} phases needs a time from 0 up to 1 of the cycle")
    steps = np.diff(fractions, append=fractions[0]) % 1
    if phases > 1 and (steps.min() < 1e-4 or steps.sum() > 1.5):
        raise InputError("the phases' times must differ, and go round the cycle once, in order")
    return tuple(fractions.tolist())


def _grid_matrix(shape: tuple[int, ...], voxel_to_patient: Array, what: str) -> Array:
    if len(shape) != 3 or 0 in shape:
        raise InputError(f"{what} needs three axes, not the shape {shape}")
    check_sides(shape, what)
    if np.shape(voxel_to_patient) != (4, 4):
        raise InputError(f"{what} needs a 4 x 4 matrix, not the shape {np.shape(voxel_to_patient)}")
    return _checked_matrix(np.asarray(voxel_to_patient, np.float64).tobytes(), what)


@lru_cache(maxsize=256)  # a slice has the same in every phase
def _checked_matrix(content: bytes, what: str) -> Array:
    affine = _coordinates(np.frombuffer(content).reshape(4, 4), f"{what}'s matrix", np.float64)
    if np.linalg.svd(affine[:3, :3], compute_uv=False)[-1] < 1e-6:
        raise InputError(f"{what}'s matrix is singular")
    return affine


@dataclass(frozen=True, eq=False)
class Image:
    """Bright-blood MR on any scale, as a stack or one slice of any view; or a CT scan."""

    pixels: Array
    """(I, J, K)"""
    voxel_to_patient: Array
    """(4, 4), from the index of a voxel to its centre."""

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        affine = _grid_matrix(pixels.shape, self.voxel_to_patient, "an image")
        kind = pixels.dtype.name if pixels.dtype.name in ("uint8", "int16", "uint16") else "float32"
        if pixels.dtype.kind not in "iuf" or (kind == "float32" and not (abs(pixels) < 1e15).all()):
            raise InputError("an image's pixels must be real and finite")
        object.__setattr__(self, "pixels", read_only(pixels, kind))
        object.__setattr__(self, "voxel_to_patient", affine)

    def as_stored(self) -> "Image":
        """The same voxels with the slowest axis in memory first, and no copy."""
        order, turned = np.argsort(np.negative(self.pixels.strides), kind="stable"), copy(self)
        object.__setattr__(turned, "pixels", self.pixels.transpose(order))
        object.__setattr__(turned, "voxel_to_patient", self.voxel_to_patient[:, [*order, 3]])
        return turned


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A segmentation: a short-axis stack, one long-axis slice, or a 3D volume."""

    labels: Array
    """(I, J, K), whole numbers from 0, the background, to 65,535."""
    voxel_to_patient: Array
    """(4, 4), from the index of a voxel to its centre."""

    def __post_init__(self) -> None:
        labels = np.asarray(self.labels)
        affine = _grid_matrix(labels.shape, self.voxel_to_patient, "a label map")
        if labels.dtype.kind == "f" and (np.abs(labels - np.rint(labels)) < LABEL_ROUNDING).all():
            labels = np.rint(labels)
        elif labels.dtype.kind not in "iub":
            raise InputError(
                "the labels are not whole numbers: this is an image, not a segmentation"
            )
        largest = labels.max()
        if labels.min() < 0 or largest > 65535:
            raise InputError(
                "labels must lie from 0 to 65,535: this is an image, not a segmentation"
            )
        object.__setattr__(
            self, "labels", read_only(labels, np.uint8 if largest < 256 else np.uint16)
        )
        object.__setattr__(self, "voxel_to_patient", affine)


def _are_kinds(values: Array) -> bool:
    if values.dtype.kind not in "iu":
        return bool(np.isin(values, range(len(PointKind))).all())
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) < len(PointKind))


@dataclass(frozen=True, eq=False)
class PointSet:
    """Contour points on image planes, in any order."""

    points_mm: Array
    """(N, 3)"""
    kinds: Array | None = None
    """(N,) of `PointKind`; all unlabelled if absent."""
    slice_ids: Array | None = None
    """(N,), the same number for a slice in every phase. The planes are searched for if absent."""
    weights: Array | None = None
    """(N,), above 0. A point of weight 4 is taken to be twice as exact as one of 1, the default."""

    def __post_init__(self) -> None:
        points = np.asarray(self.points_mm)
        if points.ndim != 2 or points.shape[1] != 3:
            raise InputError(f"points need the shape (N, 3), not {points.shape}")
        object.__setattr__(self, "points_mm", _coordinates(points, "a point", np.float32))
        if self.kinds is not None and not _are_kinds(np.asarray(self.kinds)):
            raise InputError(f"point kinds must lie from 0 to {max(PointKind).value}")
        if self.weights is not None:
            weights = np.asarray(self.weights, float)
            if not ((weights > 0) & (weights <= MOST_WEIGHT)).all():
                raise InputError(f"point weights must lie above 0 and up to {MOST_WEIGHT:,}")
        for name, dtype in (("kinds", np.uint8), ("slice_ids", np.int32), ("weights", np.float32)):
            if (values := getattr(self, name)) is not None:
                if np.shape(values) != (len(points),):
                    raise InputError(f"{name} needs one entry for each of the {len(points)} points")
                object.__setattr__(self, name, read_only(values, dtype))

    def where(self, kept: Array) -> "PointSet":
        """Those that a mask (N,) keeps."""
        index = np.flatnonzero(kept)
        return PointSet(*(None if v is None else v.take(index, 0) for v in vars(self).values()))


OUTLINED = (PointKind.ENDOCARDIUM, PointKind.EPICARDIUM, PointKind.RIGHT_VENTRICLE)
"""The structures that have contours. The others are points."""
DRAWABLE = (*OUTLINED, PointKind.MITRAL_VALVE, PointKind.AORTIC_VALVE)
"""The structures that can be corrected. A valve is a line from one hinge to the other."""


@dataclass(frozen=True, eq=False)
class Polyline:
    """One contour on one image, where that was acquired: one of ours, or a correction."""

    points_mm: Array
    """(N, 3), in order. A correction with none says that the image does not show the structure,
    and so does one whose points all coincide."""
    structure: PointKind
    """ENDOCARDIUM, EPICARDIUM or RIGHT_VENTRICLE; in a correction also a left-sided valve."""
    phase: int
    """Of the input."""
    closed: bool = True
    """Whether the last point joins the first."""
    slice: int | None = None
    """An index into the report's `slice_shifts`. A correction needs it only if it has no points."""
    sop_instance_uid: str = ""
    """Of its image, if that was DICOM."""
    frame_number: int | None = None
    """From 1, in a multi-frame instance."""
    checksum: str = ""
    """Of the points as myofield gave them, by which it knows an unchanged contour of its own."""

    def __post_init__(self) -> None:
        empty = self.points_mm is None or not np.size(self.points_mm)
        points_mm = PointSet(np.empty((0, 3)) if empty else self.points_mm).points_mm
        if self.structure not in DRAWABLE:
            names = ", ".join(f"{kind.name.lower()} ({kind.value})" for kind in DRAWABLE)
            raise InputError(f"a polyline's structure must be one of {names}")
        if len(points_mm) == 1 or (empty and self.slice is None):
            raise InputError("a polyline needs two points or more; or none, and its slice")
        object.__setattr__(self, "points_mm", points_mm)
        object.__setattr__(self, "structure", PointKind(self.structure))

    @property
    def erases(self) -> bool:
        """Whether it is a contour with no length."""
        is_dot = self.structure in OUTLINED and not (self.points_mm != self.points_mm[:1]).any()
        return is_dot or not len(self.points_mm)


@dataclass(frozen=True, eq=False)
class Phase:
    """What was drawn and imaged at one moment of the cycle. An empty phase is inferred.

    On a slice that has several, points replace a label map, and a label map replaces the image.
    """

    label_maps: tuple[LabelMap, ...] = ()
    """One for each view."""
    points: PointSet | None = None
    images: tuple[Image, ...] = ()
    """MR: the short-axis stack, and the long-axis views that show this moment."""
    ct: Image | None = None
    """A scan with contrast that holds the whole ventricle, in Hounsfield units."""

    @property
    def _grids(self) -> list[Array]:
        images = (*self.images, self.ct) if self.ct else self.images
        return [view.labels for view in self.label_maps] + [image.pixels for image in images]

    @property
    def point_count(self) -> int:
        return len(self.points.points_mm) if self.points else 0

    @property
    def voxel_count(self) -> int:
        return sum(grid.size for grid in self._grids)

    @property
    def byte_count(self) -> int:
        return sum(grid.nbytes for grid in self._grids) + 17 * self.point_count


@dataclass(frozen=True)
class Labels:
    """The values that mark the left ventricle's wall and cavity in label maps, and the right's."""

    wall: int
    cavity: int | None = None
    right_ventricle: int | None = None
    """Its cavity. If None, it is found from where the other labels lie."""

    def __post_init__(self) -> None:
        for name in ("cavity", "right_ventricle"):  # on the wire, None is 0
            object.__setattr__(self, name, getattr(self, name) or None)
        values = [self.wall, *filter(None, (self.cavity, self.right_ventricle))]
        if not all(0 < value < 2**16 for value in values) or len(set(values)) < len(values):
            raise InputError(
                "the wall's and the cavities' labels must lie from 1 to 65,535 and differ"
            )


@dataclass(frozen=True, eq=False)
class Plane:
    origin_mm: Array
    """(3,), any point on the plane."""
    normal: Array
    """(3,), scaled here to length 1."""

    def __post_init__(self) -> None:
        for name in ("origin_mm", "normal"):
            object.__setattr__(self, name, _point(getattr(self, name), f"a plane's {name}"))
        length = np.linalg.norm(self.normal)
        if length < 1e-9:
            raise InputError("a plane's normal cannot be zero")
        if abs(length - 1) > 1e-12:
            object.__setattr__(self, "normal", read_only(self.normal / length))


@dataclass(frozen=True)
class Subject:
    """What is known of the patient, for cardiac output and for indexed values."""

    heart_rate_bpm: float | None = None
    height_cm: float | None = None
    weight_kg: float | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in SUBJECT_RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} must lie from {low} to {high}")

    @property
    def body_surface_m2(self) -> float | None:
        """By Mosteller's formula."""
        known = self.height_cm and self.weight_kg and self.height_cm * self.weight_kg
        return known and (known / 3600) ** 0.5

    def over(self, other: "Subject") -> "Subject":
        """With what it lacks taken from another."""
        return Subject(*(getattr(self, name) or getattr(other, name) for name in SUBJECT_RANGES))


@dataclass(frozen=True, eq=False)
class Study:
    """One heart beat. Whatever is left as None is found from the contours."""

    phases: tuple[Phase, ...]
    """Evenly spaced in time and starting anywhere in the cycle; or just ED and ES."""
    labels: Labels | None = None
    ed_phase: int | None = None
    es_phase: int | None = None
    base_plane: Plane | None = None
    """Where the wall ends at ED."""
    source: DicomSource | None = None
    """Set by the DICOM reader."""
    right_ventricle_mm: Array | None = None
    """(3,), a point in it, opposite the middle of the septum. It places the AHA segments."""
    cycle_fractions: tuple[float, ...] | None = None
    """Each phase's time from the R wave, from 0 up to 1, if they are not evenly spaced."""
    subject: Subject = Subject()
    unoriented: bool = False
    """Whether the coordinates may be a mirror image of the patient. Set by the NIfTI reader."""
    notes: tuple[str, ...] = ()
    """Sentences that name input that was not used, or how it was taken. Set by the readers."""
    corrections: tuple[Polyline, ...] = ()
    """Contours on the MR images, which replace ours. Ours may be among them, unchanged."""
    struck_out: tuple[int, ...] = ()
    """Slices to leave out in every phase, as indices into an earlier report's `slice_shifts`."""

    def __post_init__(self) -> None:
        for name in ("phases", "corrections", "struck_out"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not self.phases:
            raise InputError("the study has no phases")
        check_size(
            phases=len(self.phases),
            points=sum(phase.point_count for phase in self.phases)
            + sum(len(line.points_mm) for line in self.corrections),
            polylines=len(self.corrections),
            views=max(len(phase.label_maps) + len(phase.images) for phase in self.phases),
            voxels=sum(phase.voxel_count for phase in self.phases),
        )
        if any(phase.ct for phase in self.phases) and any(phase.images for phase in self.phases):
            raise InputError("the study has both CT and MR: give one or the other")
        if self.right_ventricle_mm is not None:
            object.__setattr__(
                self, "right_ventricle_mm", _point(self.right_ventricle_mm, "the right ventricle")
            )
        if self.cycle_fractions is not None:
            object.__setattr__(
                self, "cycle_fractions", _fractions(self.cycle_fractions, len(self.phases))
            )
        for name, phase in (("ED", self.ed_phase), ("ES", self.es_phase)):
            if phase is not None and not 0 <= phase < len(self.phases):
                raise InputError(
                    f"{name} is phase {phase}, but phases run from 0 to {len(self.phases) - 1}"
                )
        if self.es_phase is not None and (self.ed_phase == self.es_phase or len(self.phases) == 1):
            raise InputError("ED and ES cannot be the same phase")
        if not all(isinstance(n, Integral) and 0 <= n < MOST_SLICES for n in self.struck_out):
            raise InputError("a slice is struck out by its number, from 0")
        self._check_corrections()

    def _check_corrections(self) -> None:
        frames = self.source.frames if self.source and self.corrections else ()
        keys = [{frame.key for frame in phase} for phase in frames]
        for line in self.corrections:
            if not (0 <= line.phase < len(self.phases) and self.phases[line.phase].images):
                raise InputError(f"a correction is of phase {line.phase}, which has no MR images")
            key = line.sop_instance_uid, line.frame_number or 1
            if keys and line.sop_instance_uid and key not in keys[line.phase]:
                raise InputError(
                    f"a correction names an image that is not in phase {line.phase} of this exam"
                )

    def stating(self, **known: Any) -> "Study":
        """With those of these fields that are not None in place of its own."""
        if known.get("subject"):
            known["subject"] = known["subject"].over(self.subject)
        return replace(self, **{name: own for name, own in known.items() if own is not None})
