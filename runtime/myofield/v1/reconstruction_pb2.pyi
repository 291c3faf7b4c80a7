from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DataType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DATA_TYPE_UNSPECIFIED: _ClassVar[DataType]
    DATA_TYPE_UINT8: _ClassVar[DataType]
    DATA_TYPE_UINT16: _ClassVar[DataType]
    DATA_TYPE_INT32: _ClassVar[DataType]
    DATA_TYPE_FLOAT32: _ClassVar[DataType]
    DATA_TYPE_FLOAT64: _ClassVar[DataType]
    DATA_TYPE_INT16: _ClassVar[DataType]
DATA_TYPE_UNSPECIFIED: DataType
DATA_TYPE_UINT8: DataType
DATA_TYPE_UINT16: DataType
DATA_TYPE_INT32: DataType
DATA_TYPE_FLOAT32: DataType
DATA_TYPE_FLOAT64: DataType
DATA_TYPE_INT16: DataType

class Tensor(_message.Message):
    __slots__ = ("data_type", "shape", "data")
    DATA_TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    data_type: DataType
    shape: _containers.RepeatedScalarFieldContainer[int]
    data: bytes
    def __init__(self, data_type: _Optional[_Union[DataType, str]] = ..., shape: _Optional[_Iterable[int]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Vector3(_message.Message):
    __slots__ = ("x", "y", "z")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    Z_FIELD_NUMBER: _ClassVar[int]
    x: float
    y: float
    z: float
    def __init__(self, x: _Optional[float] = ..., y: _Optional[float] = ..., z: _Optional[float] = ...) -> None: ...

class Plane(_message.Message):
    __slots__ = ("origin_mm", "normal")
    ORIGIN_MM_FIELD_NUMBER: _ClassVar[int]
    NORMAL_FIELD_NUMBER: _ClassVar[int]
    origin_mm: Vector3
    normal: Vector3
    def __init__(self, origin_mm: _Optional[_Union[Vector3, _Mapping]] = ..., normal: _Optional[_Union[Vector3, _Mapping]] = ...) -> None: ...

class LabelMap(_message.Message):
    __slots__ = ("labels", "voxel_to_patient")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    VOXEL_TO_PATIENT_FIELD_NUMBER: _ClassVar[int]
    labels: Tensor
    voxel_to_patient: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, labels: _Optional[_Union[Tensor, _Mapping]] = ..., voxel_to_patient: _Optional[_Iterable[float]] = ...) -> None: ...

class Image(_message.Message):
    __slots__ = ("pixels", "voxel_to_patient")
    PIXELS_FIELD_NUMBER: _ClassVar[int]
    VOXEL_TO_PATIENT_FIELD_NUMBER: _ClassVar[int]
    pixels: Tensor
    voxel_to_patient: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, pixels: _Optional[_Union[Tensor, _Mapping]] = ..., voxel_to_patient: _Optional[_Iterable[float]] = ...) -> None: ...

class PointSet(_message.Message):
    __slots__ = ("points_mm", "kinds", "slice_ids")
    POINTS_MM_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    SLICE_IDS_FIELD_NUMBER: _ClassVar[int]
    points_mm: Tensor
    kinds: Tensor
    slice_ids: Tensor
    def __init__(self, points_mm: _Optional[_Union[Tensor, _Mapping]] = ..., kinds: _Optional[_Union[Tensor, _Mapping]] = ..., slice_ids: _Optional[_Union[Tensor, _Mapping]] = ...) -> None: ...

class Phase(_message.Message):
    __slots__ = ("label_maps", "points", "images")
    LABEL_MAPS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    label_maps: _containers.RepeatedCompositeFieldContainer[LabelMap]
    points: PointSet
    images: _containers.RepeatedCompositeFieldContainer[Image]
    def __init__(self, label_maps: _Optional[_Iterable[_Union[LabelMap, _Mapping]]] = ..., points: _Optional[_Union[PointSet, _Mapping]] = ..., images: _Optional[_Iterable[_Union[Image, _Mapping]]] = ...) -> None: ...

class Labels(_message.Message):
    __slots__ = ("wall", "cavity")
    WALL_FIELD_NUMBER: _ClassVar[int]
    CAVITY_FIELD_NUMBER: _ClassVar[int]
    wall: int
    cavity: int
    def __init__(self, wall: _Optional[int] = ..., cavity: _Optional[int] = ...) -> None: ...

class Study(_message.Message):
    __slots__ = ("phases", "labels", "ed_phase", "es_phase", "base_plane", "dicom_instances")
    PHASES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ED_PHASE_FIELD_NUMBER: _ClassVar[int]
    ES_PHASE_FIELD_NUMBER: _ClassVar[int]
    BASE_PLANE_FIELD_NUMBER: _ClassVar[int]
    DICOM_INSTANCES_FIELD_NUMBER: _ClassVar[int]
    phases: _containers.RepeatedCompositeFieldContainer[Phase]
    labels: Labels
    ed_phase: int
    es_phase: int
    base_plane: Plane
    dicom_instances: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, phases: _Optional[_Iterable[_Union[Phase, _Mapping]]] = ..., labels: _Optional[_Union[Labels, _Mapping]] = ..., ed_phase: _Optional[int] = ..., es_phase: _Optional[int] = ..., base_plane: _Optional[_Union[Plane, _Mapping]] = ..., dicom_instances: _Optional[_Iterable[bytes]] = ...) -> None: ...

class ReconstructRequest(_message.Message):
    __slots__ = ("study", "phases", "omit_dicom_results")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    PHASES_FIELD_NUMBER: _ClassVar[int]
    OMIT_DICOM_RESULTS_FIELD_NUMBER: _ClassVar[int]
    study: Study
    phases: int
    omit_dicom_results: bool
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ..., phases: _Optional[int] = ..., omit_dicom_results: _Optional[bool] = ...) -> None: ...

class SliceShift(_message.Message):
    __slots__ = ("origin_mm", "normal", "shift_mm")
    ORIGIN_MM_FIELD_NUMBER: _ClassVar[int]
    NORMAL_FIELD_NUMBER: _ClassVar[int]
    SHIFT_MM_FIELD_NUMBER: _ClassVar[int]
    origin_mm: Vector3
    normal: Vector3
    shift_mm: Vector3
    def __init__(self, origin_mm: _Optional[_Union[Vector3, _Mapping]] = ..., normal: _Optional[_Union[Vector3, _Mapping]] = ..., shift_mm: _Optional[_Union[Vector3, _Mapping]] = ...) -> None: ...

class Series(_message.Message):
    __slots__ = ("uid", "number", "description", "used", "reason")
    UID_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    USED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    uid: str
    number: int
    description: str
    used: bool
    reason: str
    def __init__(self, uid: _Optional[str] = ..., number: _Optional[int] = ..., description: _Optional[str] = ..., used: _Optional[bool] = ..., reason: _Optional[str] = ...) -> None: ...

class DicomFile(_message.Message):
    __slots__ = ("name", "content")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    name: str
    content: bytes
    def __init__(self, name: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("edv_ml", "esv_ml", "ef_percent", "mass_g", "ed_phase", "es_phase", "cavity_ml", "wall_ml", "contour_distance_mm", "inferred_phases", "slice_shifts", "warnings", "backend", "bundle", "input_phases", "series")
    EDV_ML_FIELD_NUMBER: _ClassVar[int]
    ESV_ML_FIELD_NUMBER: _ClassVar[int]
    EF_PERCENT_FIELD_NUMBER: _ClassVar[int]
    MASS_G_FIELD_NUMBER: _ClassVar[int]
    ED_PHASE_FIELD_NUMBER: _ClassVar[int]
    ES_PHASE_FIELD_NUMBER: _ClassVar[int]
    CAVITY_ML_FIELD_NUMBER: _ClassVar[int]
    WALL_ML_FIELD_NUMBER: _ClassVar[int]
    CONTOUR_DISTANCE_MM_FIELD_NUMBER: _ClassVar[int]
    INFERRED_PHASES_FIELD_NUMBER: _ClassVar[int]
    SLICE_SHIFTS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    BACKEND_FIELD_NUMBER: _ClassVar[int]
    BUNDLE_FIELD_NUMBER: _ClassVar[int]
    INPUT_PHASES_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    edv_ml: float
    esv_ml: float
    ef_percent: float
    mass_g: float
    ed_phase: int
    es_phase: int
    cavity_ml: _containers.RepeatedScalarFieldContainer[float]
    wall_ml: _containers.RepeatedScalarFieldContainer[float]
    contour_distance_mm: float
    inferred_phases: _containers.RepeatedScalarFieldContainer[int]
    slice_shifts: _containers.RepeatedCompositeFieldContainer[SliceShift]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    backend: str
    bundle: str
    input_phases: _containers.RepeatedScalarFieldContainer[int]
    series: _containers.RepeatedCompositeFieldContainer[Series]
    def __init__(self, edv_ml: _Optional[float] = ..., esv_ml: _Optional[float] = ..., ef_percent: _Optional[float] = ..., mass_g: _Optional[float] = ..., ed_phase: _Optional[int] = ..., es_phase: _Optional[int] = ..., cavity_ml: _Optional[_Iterable[float]] = ..., wall_ml: _Optional[_Iterable[float]] = ..., contour_distance_mm: _Optional[float] = ..., inferred_phases: _Optional[_Iterable[int]] = ..., slice_shifts: _Optional[_Iterable[_Union[SliceShift, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., backend: _Optional[str] = ..., bundle: _Optional[str] = ..., input_phases: _Optional[_Iterable[int]] = ..., series: _Optional[_Iterable[_Union[Series, _Mapping]]] = ...) -> None: ...

class ReconstructResponse(_message.Message):
    __slots__ = ("vertices_mm", "faces", "face_surfaces", "report", "stage_seconds", "contours", "dicom_results")
    class StageSecondsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    VERTICES_MM_FIELD_NUMBER: _ClassVar[int]
    FACES_FIELD_NUMBER: _ClassVar[int]
    FACE_SURFACES_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    STAGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CONTOURS_FIELD_NUMBER: _ClassVar[int]
    DICOM_RESULTS_FIELD_NUMBER: _ClassVar[int]
    vertices_mm: Tensor
    faces: Tensor
    face_surfaces: Tensor
    report: Report
    stage_seconds: _containers.ScalarMap[str, float]
    contours: _containers.RepeatedCompositeFieldContainer[PointSet]
    dicom_results: _containers.RepeatedCompositeFieldContainer[DicomFile]
    def __init__(self, vertices_mm: _Optional[_Union[Tensor, _Mapping]] = ..., faces: _Optional[_Union[Tensor, _Mapping]] = ..., face_surfaces: _Optional[_Union[Tensor, _Mapping]] = ..., report: _Optional[_Union[Report, _Mapping]] = ..., stage_seconds: _Optional[_Mapping[str, float]] = ..., contours: _Optional[_Iterable[_Union[PointSet, _Mapping]]] = ..., dicom_results: _Optional[_Iterable[_Union[DicomFile, _Mapping]]] = ...) -> None: ...
