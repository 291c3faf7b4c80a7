"""Fit the biv-me study's short axis alone, and measure to the long-axis contours it never saw."""

import numpy as np
import typer

from benchmarks import data, metrics
from benchmarks.tables import BundleOption, Row, print_table
from myofield import Phase, PointKind, PointSet, Reconstruction, Reconstructor, Study, read_study
from myofield.arrays import Array
from myofield.contours.extraction import extract_contours


def _shifted(points: PointSet, result: Reconstruction, slice_ids: Array) -> Array:
    """The points, with the shifts that were found for the slices with these ids."""
    shifts_mm = dict(zip(slice_ids, (s.shift_mm for s in result.report.slice_shifts), strict=True))
    return points.points_mm + [shifts_mm.get(i, (0, 0, 0)) for i in np.asarray(points.slice_ids)]


def _on(points: PointSet, slice_ids: Array) -> Array:
    return np.isin(np.asarray(points.slice_ids), slice_ids)


def _only(points: PointSet, kept: Array) -> PointSet:
    return PointSet(
        *(np.asarray(a)[kept] for a in (points.points_mm, points.kinds, points.slice_ids))
    )


def measure(reconstructor: Reconstructor) -> dict[str, Row]:
    study = read_study(data.folder("bivme/guidepoints"))
    sets = [phase.points for phase in study.phases if phase.points]
    ids = np.unique(np.concatenate([np.asarray(points.slice_ids) for points in sets]))
    in_stack = extract_contours(study).short_axis
    stack = Study(tuple(Phase(points=_only(p, _on(p, ids[in_stack]))) for p in sets))
    table = {}
    for name, given, planes in (("short axis", stack, ids[in_stack]), ("both axes", study, ids)):
        result = reconstructor.reconstruct(given)
        short, long = [], []
        for points, mesh in zip(sets, metrics.meshes(result), strict=True):
            points = _only(points, np.asarray(points.kinds) < PointKind.MITRAL_VALVE)
            distances = metrics.distances(_shifted(points, result, planes), mesh)
            own = _on(points, ids[in_stack])
            short.append(distances[own].mean())
            long.append(distances[~own].mean())
        table[name] = {
            "to short-axis contours, mm": np.mean(short),
            "to long-axis contours, mm": np.mean(long),
            "EDV, ml": result.report.edv_ml,
            "EF, %": result.report.ef_percent,
            "mass, g": result.report.mass_g,
        }
    return table


def main(bundle: BundleOption = None) -> None:
    print_table("Fitted to", measure(Reconstructor(bundle=bundle)))


if __name__ == "__main__":
    typer.run(main)
