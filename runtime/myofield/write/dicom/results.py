"""A reconstruction as DICOM objects in its source study."""

import io
from collections.abc import Iterator

from pydicom import Dataset

from myofield.data.reconstruction import Reconstruction
from myofield.data.sources import DicomSource
from myofield.read.dicom import silenced
from myofield.write.dicom import heritage
from myofield.write.dicom.measurements import structured_report
from myofield.write.dicom.segmentation import crossing, same_grids, segmentation
from myofield.write.dicom.surface import surface_segmentation
from myofield.write.labelling import Labeller


def _encoded(dataset: Dataset) -> bytes:
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def dicom_results(result: Reconstruction, source: DicomSource) -> Iterator[tuple[str, bytes]]:
    """Yield each object's file name and content. A phase with images gets a Segmentation."""
    made = _objects(result, source)
    while True:
        with silenced():  # the libraries' complaints quote the patient's name
            file = next(made, None)
        if file is None:
            return
        yield file


def _objects(result: Reconstruction, source: DicomSource) -> Iterator[tuple[str, bytes]]:
    header, report = heritage.study_header(source.instances[0]), result.report
    masks_uid, surfaces_uid = heritage.new_uid(), heritage.new_uid()
    labeller, count = Labeller(result), 0
    for phase, given in enumerate(report.input_phases):
        frames = source.frames[given] if source.frames and given >= 0 else ()
        if result.ct and frames:  # most of a chest's hundreds of slices would be empty
            frames = tuple(crossing(frames, result.vertices_mm[phase]))
        for part, own in enumerate(same_grids(frames)):
            count += 1
            made = segmentation(
                labeller,
                phase,
                own,
                report.slice_shifts,
                header,
                series_uid=masks_uid,
                number=count,
            )
            yield f"segmentation_{phase:03d}{f'_{part}' if part else ''}.dcm", _encoded(made)
        sources = list({f.key[0]: f.dataset for f in frames}.values()) or source.instances
        made = surface_segmentation(
            result.vertices_mm[phase], result.faces, phase, sources, header, series_uid=surfaces_uid
        )
        yield f"surface_{phase:03d}.dcm", _encoded(made)
    yield "measurements.dcm", _encoded(structured_report(report, source.instances, header))
