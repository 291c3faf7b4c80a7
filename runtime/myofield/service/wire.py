"""Studies and reconstructions to and from the messages of `reconstruction.proto`."""

import math
from collections.abc import Iterable
from dataclasses import fields

import numpy as np

from myofield.arrays import Array
from myofield.errors import InputError
from myofield.reconstruction import Reconstruction, Report, SliceShift
from myofield.sources import Series
from myofield.study import Image, LabelMap, Labels, Phase, Plane, PointSet, Study, check_size
from myofield.v1 import reconstruction_pb2 as pb

MOST_REQUEST_BYTES = 2**30
DATA_TYPES: dict[pb.DataType, np.dtype] = {
    pb.DATA_TYPE_UINT8: np.dtype("u1"),
    pb.DATA_TYPE_UINT16: np.dtype("<u2"),
    pb.DATA_TYPE_INT16: np.dtype("<i2"),
    pb.DATA_TYPE_INT32: np.dtype("<i4"),
    pb.DATA_TYPE_FLOAT32: np.dtype("<f4"),
    pb.DATA_TYPE_FLOAT64: np.dtype("<f8"),
}
MOST_AXES = 3


def _encode(tensor: pb.Tensor, array: Array | None) -> None:
    """Fill a message in place: passing one to a constructor would copy its data again."""
    if array is not None:
        little = array.dtype.newbyteorder("<")
        tensor.data_type = next(code for code, dtype in DATA_TYPES.items() if dtype == little)
        tensor.shape.extend(array.shape)
        tensor.data = array.astype(little, copy=False).tobytes()


def _decode(tensor: pb.Tensor, name: str) -> Array:
    if tensor.data_type not in DATA_TYPES:
        raise InputError(f"{name} has no known data type")
    if len(tensor.shape) > MOST_AXES:
        raise InputError(f"{name} has {len(tensor.shape)} axes")
    dtype, data, shape = DATA_TYPES[tensor.data_type], tensor.data, tuple(tensor.shape)
    if len(data) != math.prod(shape) * dtype.itemsize or max(shape, default=0) > MOST_REQUEST_BYTES:
        raise InputError(f"{name} has {len(data)} bytes, which do not match its shape {shape}")
    return np.frombuffer(data, dtype).reshape(shape)


def _vector(values: Iterable[float]) -> pb.Vector3:
    x, y, z = values
    return pb.Vector3(x=x, y=y, z=z)


def _numbers(vector: pb.Vector3) -> tuple[float, ...]:
    return vector.x, vector.y, vector.z


def _encode_points(message: pb.PointSet, points: PointSet) -> None:
    for field in fields(PointSet):
        _encode(getattr(message, field.name), getattr(points, field.name))


def encode_request(study: Study, phases: int | None) -> pb.ReconstructRequest:
    """As arrays, so that no DICOM header leaves the caller."""
    labels, plane = study.labels, study.base_plane
    header = pb.Study(
        labels=pb.Labels(wall=labels.wall, cavity=labels.cavity) if labels else None,
        ed_phase=study.ed_phase,
        es_phase=study.es_phase,
        base_plane=pb.Plane(origin_mm=_vector(plane.origin_mm), normal=_vector(plane.normal))
        if plane
        else None,
    )
    request = pb.ReconstructRequest(study=header, phases=phases)
    with_images = study.needs_segmenting
    for phase in study.phases:
        message = request.study.phases.add()
        for view in phase.label_maps:
            _encode(
                message.label_maps.add(voxel_to_patient=view.voxel_to_patient.ravel()).labels,
                view.labels,
            )
        for image in phase.images if with_images else ():
            added = message.images.add(voxel_to_patient=image.voxel_to_patient.ravel())
            _encode(added.pixels, image.pixels)
        if phase.points:
            _encode_points(message.points, phase.points)
    return request


def _matrix(view: pb.LabelMap | pb.Image) -> Array:
    if len(view.voxel_to_patient) != 16:
        raise InputError(f"voxel_to_patient needs 16 numbers, not {len(view.voxel_to_patient)}")
    return np.reshape(view.voxel_to_patient, (4, 4))


def _decode_points(points: pb.PointSet) -> PointSet:
    return PointSet(
        _decode(points.points_mm, "points_mm"),
        _decode(points.kinds, "kinds") if points.HasField("kinds") else None,
        _decode(points.slice_ids, "slice_ids") if points.HasField("slice_ids") else None,
    )


def _decode_phase(phase: pb.Phase) -> Phase:
    check_size(views=len(phase.label_maps) + len(phase.images))
    return Phase(
        tuple(LabelMap(_decode(v.labels, "labels"), _matrix(v)) for v in phase.label_maps),
        _decode_points(phase.points) if phase.HasField("points") else None,
        tuple(Image(_decode(v.pixels, "pixels"), _matrix(v)) for v in phase.images),
    )


def decode_study(study: pb.Study) -> Study:
    check_size(phases=len(study.phases))
    phases, source = list(map(_decode_phase, study.phases)), None
    if study.dicom_instances:
        if phases:
            raise InputError("the study has both phases and DICOM instances: give one or the other")
        from myofield.read.dicom import read_dicom  # pydicom is slow to import

        phases, source = read_dicom(study.dicom_instances)
    plane = study.base_plane
    return Study(
        tuple(phases),
        source=source,
        labels=Labels(study.labels.wall, study.labels.cavity) if study.HasField("labels") else None,
        ed_phase=study.ed_phase if study.HasField("ed_phase") else None,
        es_phase=study.es_phase if study.HasField("es_phase") else None,
        base_plane=Plane(_numbers(plane.origin_mm), _numbers(plane.normal))
        if study.HasField("base_plane")
        else None,
    )


def encode_response(reconstruction: Reconstruction) -> pb.ReconstructResponse:
    report = dict(vars(reconstruction.report))
    report["slice_shifts"] = [
        pb.SliceShift(**{name: _vector(values) for name, values in vars(shift).items()})
        for shift in reconstruction.report.slice_shifts
    ]
    report["series"] = [pb.Series(**vars(series)) for series in reconstruction.report.series]
    response = pb.ReconstructResponse(
        report=pb.Report(**report), stage_seconds=reconstruction.stage_seconds
    )
    _encode(response.vertices_mm, reconstruction.vertices_mm)
    _encode(response.faces, reconstruction.faces)
    _encode(response.face_surfaces, reconstruction.face_surfaces)
    for points in reconstruction.contours:
        _encode_points(response.contours.add(), points)
    return response


def decode_response(response: pb.ReconstructResponse) -> Reconstruction:
    report = response.report
    return Reconstruction(
        _decode(response.vertices_mm, "vertices_mm"),
        _decode(response.faces, "faces"),
        _decode(response.face_surfaces, "face_surfaces"),
        Report(
            edv_ml=report.edv_ml,
            esv_ml=report.esv_ml if report.HasField("esv_ml") else None,
            ef_percent=report.ef_percent if report.HasField("ef_percent") else None,
            mass_g=report.mass_g,
            ed_phase=report.ed_phase,
            es_phase=report.es_phase if report.HasField("es_phase") else None,
            cavity_ml=tuple(report.cavity_ml),
            wall_ml=tuple(report.wall_ml),
            contour_distance_mm=report.contour_distance_mm,
            inferred_phases=tuple(report.inferred_phases),
            slice_shifts=tuple(
                SliceShift(*map(_numbers, (s.origin_mm, s.normal, s.shift_mm)))
                for s in report.slice_shifts
            ),
            warnings=tuple(report.warnings),
            backend=report.backend,
            bundle=report.bundle,
            input_phases=tuple(report.input_phases),
            series=tuple(
                Series(
                    s.uid,
                    s.number if s.HasField("number") else None,
                    s.description,
                    s.used,
                    s.reason,
                )
                for s in report.series
            ),
        ),
        dict(response.stage_seconds),
        tuple(map(_decode_points, response.contours)),
    )
