"""Draw a reconstruction at ED and ES, cut open, with its contours and its volume curve."""

from pathlib import Path
from typing import Annotated

import numpy as np
import trimesh
import typer
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from myofield import Reconstructor, read_study
from myofield.arrays import Array
from myofield.contours import extract_contours
from myofield.demo import DEMO_STUDY
from myofield.register import register

COLOURS = np.array([[0.95, 0.62, 0.55], [0.78, 0.25, 0.25], [0.55, 0.13, 0.15]])
"""Of the endocardium, the epicardium and the rim."""
LIGHT = np.array([-0.4, -0.8, 0.45])
TILT = Rotation.from_euler("x", 22, degrees=True)


def _draw(axes: Axes, mesh: trimesh.Trimesh, colours: Array, points: Array, *, cut: bool) -> None:
    """From along y, painted back to front. A `cut` wall has lost its near half."""
    kept = mesh.triangles_center[:, 1] > 0 if cut else np.ones(len(colours), bool)
    view = Rotation.identity() if cut else TILT
    corners, normals = view.apply(mesh.vertices)[mesh.faces], view.apply(mesh.face_normals.copy())
    shaded = colours * (0.45 + 0.55 * (normals @ LIGHT).clip(0, 1))[:, None]
    shaded[normals[:, 1] > 0] = COLOURS[2]  # the inside of the wall
    order = np.flatnonzero(kept)[np.argsort(-corners[kept, :, 1].mean(axis=1))]
    paint = shaded[order]
    axes.add_collection(PolyCollection(corners[order][..., ::2], color=paint, linewidths=0.3))
    if cut:
        axes.plot(*points[np.abs(points[:, 1]) < 1][:, ::2].T, "o", color="#1565c0", markersize=3)
    axes.set(aspect=1)
    axes.set_axis_off()


def main(
    file: Annotated[Path, typer.Argument(help="A PNG file.")],
    inputs: Annotated[list[Path] | None, typer.Argument(help="A study; else the demo's.")] = None,
) -> None:
    study = read_study(*inputs or [DEMO_STUDY])
    result, contours = Reconstructor().reconstruct(study), extract_contours(study)
    report, pose = result.report, register(study, contours).pose
    shifts_mm = np.array([entry.shift_mm for entry in report.slice_shifts])
    points_mm = contours.to_patient(contours.position, contours.plane) + shifts_mm[contours.plane]
    figure = Figure(figsize=(13, 3.3), layout="constrained")
    *views, curve = figure.subplots(1, 5, width_ratios=[1, 1, 1, 1, 1.3])
    reach_mm = 1.25 * pose.unit_mm
    for index, axes in enumerate(views):
        name, phase = (("ED", report.ed_phase), ("ES", report.es_phase or 0))[index % 2]
        vertices, points = (
            pose.patient_to_ed(p) * pose.unit_mm
            for p in (result.vertices_mm[phase], points_mm[contours.phase == phase])
        )
        mesh = trimesh.Trimesh(vertices, result.faces, process=False)
        _draw(axes, mesh, COLOURS[result.face_surfaces], points, cut=index > 1)
        axes.set(xlim=(-reach_mm[0], reach_mm[0]), ylim=(-reach_mm[2], reach_mm[2] + 5))
        axes.set_title(name + ", cut, with contours" * (index > 1))
    curve.plot(report.cavity_ml, ".-", color=COLOURS[1])
    curve.set(xlabel="phase", ylabel="cavity, ml", title=f"EF {report.ef_percent:.0f} %")
    figure.savefig(file, dpi=90)


if __name__ == "__main__":
    typer.run(main)
