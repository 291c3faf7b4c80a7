"""A reconstruction: what comes out. All geometry is in DICOM patient coordinates (LPS, mm)."""

from dataclasses import dataclass, replace

from myofield.arrays import Array, read_only
from myofield.sources import DicomSource, Series
from myofield.study import LabelMap, PointSet


@dataclass(frozen=True)
class SliceShift:
    """Adding `shift_mm` to the slice's contours puts them on the mesh."""

    origin_mm: tuple[float, ...]
    normal: tuple[float, ...]
    shift_mm: tuple[float, ...]


@dataclass(frozen=True)
class Report:
    """The clinical numbers. ES, ESV and EF are None for a study of one phase."""

    edv_ml: float
    esv_ml: float | None
    ef_percent: float | None
    mass_g: float
    ed_phase: int
    es_phase: int | None
    cavity_ml: tuple[float, ...]
    wall_ml: tuple[float, ...]
    contour_distance_mm: float
    """The mean distance from the shifted contours to the surface."""
    inferred_phases: tuple[int, ...]
    """Phases without contours, whose shape comes from the others and the motion prior."""
    input_phases: tuple[int, ...]
    """For each phase, which of the input's it is; -1 for one between them."""
    slice_shifts: tuple[SliceShift, ...]
    warnings: tuple[str, ...]
    backend: str
    bundle: str
    series: tuple[Series, ...] = ()
    """Of DICOM input: those used, and those not."""


@dataclass(frozen=True, eq=False)
class CtPrediction:
    """What PC-U Net made of one phase of a CT study."""

    phase: int
    """Of the input."""
    cloud_mm: Array
    """(4096, 3), float32, on the wall's surface."""
    mask: LabelMap
    """2 for the wall and 3 for the cavity, on a crop along the ventricle."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "cloud_mm", read_only(self.cloud_mm, "f4"))


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """A closed mesh of the wall, whose vertices follow the tissue through the phases."""

    vertices_mm: Array
    """(phases, V, 3), float32."""
    faces: Array
    """(F, 3), int32, anticlockwise from outside the wall."""
    face_surfaces: Array
    """(F,), uint8: 0 endocardium, 1 epicardium, 2 the basal rim."""
    report: Report
    stage_seconds: dict[str, float]
    """Where the time went, by stage."""
    contours: tuple[PointSet, ...] = ()
    """If the input was MR images: what was fitted in each of its phases, where it was acquired."""
    source: DicomSource | None = None
    ct: tuple[CtPrediction, ...] = ()

    def __post_init__(self) -> None:
        for name, dtype in (("vertices_mm", "f4"), ("faces", "i4"), ("face_surfaces", "u1")):
            object.__setattr__(self, name, read_only(getattr(self, name), dtype))

    def with_source(self, source: DicomSource | None) -> "Reconstruction":
        """Tied to the DICOM study that it was made from, if any."""
        if source is None:
            return self
        return replace(self, source=source, report=replace(self.report, series=source.series))
