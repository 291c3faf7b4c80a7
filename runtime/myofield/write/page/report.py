"""`report.html`: one file that shows a reconstruction, and needs no network."""

from base64 import b64encode
from dataclasses import asdict
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment

from myofield.arrays import Array
from myofield.data.reconstruction import Reconstruction
from myofield.data.study import Study

MOST_MESH_BYTES = 2_700_000
"""Of the phases in the 3D view, so that the file stays under 10 MB with the viewer and pictures."""
PLOTLY = "plotly/package_data/plotly.min.js"
HEADER = {
    "Patient": "PatientName",
    "ID": "PatientID",
    "Date": "StudyDate",
    "Study": "StudyDescription",
}


def _text(content: bytes) -> str:
    return b64encode(content).decode()


def _packed(values: Array, dtype: str, limits: Array | None = None) -> dict[str, Any]:
    """As whole numbers between two limits."""
    low, high = map(float, (values.min(), values.max()) if limits is None else limits)
    step = max(high - low, 1e-6) / np.iinfo(dtype).max
    whole = np.rint((values.clip(low, high) - low) / step).astype(dtype)
    return {"low": low, "step": step, "bytes": whole.itemsize, "data": _text(whole.tobytes())}


def _scene(result: Reconstruction) -> dict[str, Any]:
    """Seen with the base upwards, whatever the patient's frame."""
    report, pose = result.report, result.model.ed_to_patient
    maps = {name: own for name, own in vars(result.maps).items() if np.ndim(own) == 2}
    count, vertices, _ = result.vertices_mm.shape
    each = vertices * (6 + len(maps)) + 6 * max(map(len, result.outlines_mm), default=0)
    even = np.linspace(0, count, min(count, max(1, MOST_MESH_BYTES // each - 2)), endpoint=False)
    room = count * each <= MOST_MESH_BYTES
    phases = (
        list(range(count))
        if room
        else sorted({*even.astype(int).tolist(), report.ed_phase, report.es_phase or 0})
    )
    left, _, right = np.linalg.svd(pose[:3])
    upright = (left @ right).T.astype(np.float32)
    outlines = dict(enumerate(result.outlines_mm))
    drawn = (outlines.get(report.input_phases[phase], ()) for phase in phases)
    return {
        "phases": phases,
        "vertices": _packed(
            ((result.vertices_mm[phases] - pose[3].astype("f")) @ upright).mT, "<u2"
        ),
        "faces": _packed(result.faces.T, "<u2", np.array([0, 2**16 - 1])),
        "maps": {
            name: _packed(own[phases], "u1", np.quantile(own[phases, ::7], [0.002, 0.998]))
            for name, own in maps.items()
        },
        "outlines": [
            _packed(((own - pose[3]) @ upright).T, "<u2") if len(own) else None for own in drawn
        ],
    }


def _header(result: Reconstruction) -> dict[str, str]:
    """The patient and the study, if the input was DICOM."""
    if not result.source:
        return {}
    from myofield.read.dicom import silenced  # pydicom is slow to import

    with silenced():
        first = result.source.instances[0]
        return {label: str(first.get(key)) for label, key in HEADER.items() if first.get(key)}


def write_page(result: Reconstruction, study: Study | None, path: Path) -> None:
    """With the study's images, if it is given and has any."""
    strips = []
    if study and any(phase.images or phase.ct for phase in study.phases):
        from myofield.write.page.overlays import overlays  # scipy is slow to import

        strips = [(own.caption, list(map(_text, own.pictures))) for own in overlays(result, study)]
    report = asdict(result.report)
    plotted = ("cavity_ml", "ed_phase", "es_phase", "inferred_phases", "whole_wall")
    at = {"thickness_mm": result.report.ed_phase}
    peaks = [
        {
            name: own[at.get(name, result.report.es_phase or 0)] if isinstance(own, tuple) else own
            for name, own in region.items()
            if own
        }
        for region in report["regions"]
    ]
    here = files(__package__)
    template = Environment(autoescape=True, trim_blocks=True).from_string(
        (here / "page.html").read_text("utf-8")
    )
    page = template.render(
        report=result.report,
        header=_header(result),
        strips=strips,
        peaks=peaks,
        data={name: report[name] for name in plotted} | {"regions": peaks, "scene": _scene(result)},
        style=(here / "page.css").read_text("utf-8"),
        script=(here / "page.js").read_text("utf-8"),
        plotly=Path(str(distribution("plotly").locate_file(PLOTLY))).read_text("utf-8"),
    )
    path.write_text(page, encoding="utf-8", errors="replace")
