"""Guide points of the biv-me pipeline: rows of x, y, z, contour type, slice, weight and frame."""

import re
from pathlib import Path

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_size
from myofield.data.study import Phase, PointKind, PointSet, Study
from myofield.errors import InputError
from myofield.geometry.slices import BEYOND_SEPTUM_MM
from myofield.read.points import check_file_size

KINDS = {
    "SAX_LV_ENDOCARDIAL": PointKind.ENDOCARDIUM,
    "LAX_LV_ENDOCARDIAL": PointKind.ENDOCARDIUM,
    "SAX_LV_EPICARDIAL": PointKind.EPICARDIUM,
    "LAX_LV_EPICARDIAL": PointKind.EPICARDIUM,
    # The right ventricle's side of the septum is the left ventricle's outer surface.
    "SAX_RV_SEPTUM": PointKind.EPICARDIUM,
    "LAX_RV_SEPTUM": PointKind.EPICARDIUM,
    "MITRAL_VALVE": PointKind.MITRAL_VALVE,
    "AORTA_VALVE": PointKind.AORTIC_VALVE,
}
SEPTUM = "SAX_RV_SEPTUM"
COLUMNS = "x, y, z, contour type, slice, weight and frame"
_HEADER = re.compile(r"x y z (contour.)?\S+ \S+( id)? weight ")
_ROW = re.compile(rb"(SAX|LAX)_[LR]V_")


def is_guide_points(file: Path) -> bool:
    """By name, so that a damaged phase is an error and not a gap; else by content."""
    with file.open("rb") as stream:
        return file.name.lower().startswith("gpfile") or bool(_ROW.search(stream.read(8192)))


def _is_another_header(line: str) -> bool:
    names = line.lower().replace('"', " ").lstrip("# ").split()
    return {"x", "y", "z", "weight"} <= set(names) and not _HEADER.match(" ".join(names))


def _rows(file: Path) -> Array:
    """(N, 7): x, y, z, kind, whether on the short-axis septum, slice and frame."""
    check_file_size(file)
    rows = []
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.splitlines(), 1):
        if "weight" in line.lower() and _is_another_header(line):
            raise InputError(f"{file}, line {number}: the columns must be {COLUMNS}, in that order")
        if not any(kind in line.upper() for kind in KINDS) or line.lstrip().startswith("#"):
            continue
        try:
            x, y, z, kind, slice_id, weight, frame = line.replace('"', " ").split()[:7]
            row = [float(x), float(y), float(z), KINDS[kind.upper()], kind.upper() == SEPTUM]
            if float(weight) > 0:
                rows.append([*row, int(float(slice_id)), int(float(frame))])
        except (ValueError, KeyError, OverflowError) as error:
            raise InputError(
                f"{file}, line {number}: expected {COLUMNS}, "
                "with tabs or spaces between them and points for decimals"
            ) from error
    if not rows:
        raise InputError(f"{file} holds no left-ventricular guide points as UTF-8 text")
    return np.array(rows, float)


def _frames(table: Array) -> list[Array]:
    """A file is several frames if it draws one slice in several.

    The frame column alone does not say: the pipeline writes 1.0 there for some views of any frame.
    """
    if len(np.unique(table[:, 5:], axis=0)) == len(np.unique(table[:, 5])):
        return [table]
    frames = np.unique(table[:, 6])
    check_size(phases=len(frames))
    return [table[table[:, 6] == frame] for frame in frames]


def _beyond_septum(table: Array) -> Array | None:
    """From the middle half of the slices that have a septum and a cavity."""
    pairs = []
    for slice_id in np.unique(table[table[:, 4] > 0, 5]):
        own = table[table[:, 5] == slice_id]
        if (cavity := own[:, 3] == PointKind.ENDOCARDIUM).any():
            pairs.append([own[cavity, :3].mean(axis=0), own[own[:, 4] > 0, :3].mean(axis=0)])
    if not pairs:
        return None
    centres, septa = np.swapaxes(pairs, 0, 1)
    apart = np.linalg.norm(centres - centres.mean(axis=0), axis=1)
    toward = (septa - centres)[apart <= np.median(apart)].mean(axis=0)
    return centres.mean(axis=0) + BEYOND_SEPTUM_MM * toward / max(np.linalg.norm(toward), 1e-9)


def read_guide_points(files: list[Path]) -> Study:
    tables, phases, count = [], [], 0
    for file in files:
        for table in _frames(_rows(file)):
            count += len(table)
            tables.append(table)
            phases.append(Phase(points=PointSet(table[:, :3], table[:, 3], table[:, 5])))
            check_size(phases=len(phases), points=count)
    return Study(tuple(phases), right_ventricle_mm=_beyond_septum(np.concatenate(tables)))
