"""Files to a `Study`."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from myofield.errors import InputError
from myofield.read.guide_points import is_guide_points, read_guide_points
from myofield.read.nifti import read_label_maps
from myofield.read.points import read_points
from myofield.study import Labels, Phase, Plane, Study, check_size

Reader = Callable[[list[Path]], list[Phase]]


def _reader(file: Path) -> Reader | None:
    name = file.name.lower()
    if name.endswith((".nii", ".nii.gz")):
        return read_label_maps
    if name.endswith((".obj", ".ply")):
        return read_points
    return read_guide_points if name.endswith(".txt") and is_guide_points(file) else None


def natural_order(path: Path) -> list[int | str]:
    """A sort key under which `2.obj` comes before `10.obj`."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        entries = (e for e in path.iterdir() if e.is_file() and not e.name.startswith("."))
        files = sorted(filter(_reader, entries), key=natural_order)
    elif path.is_file():
        files = [path] if _reader(path) else []
    else:
        raise InputError(f"{path} does not exist")
    if not files:
        raise InputError(
            f"{path} holds no NIfTI label map, OBJ or PLY points, or biv-me guide points"
        )
    return files


def read_study(
    *paths: str | os.PathLike[str],
    labels: Labels | None = None,
    ed_phase: int | None = None,
    es_phase: int | None = None,
    base_plane: Plane | None = None,
) -> Study:
    """Read files, or folders of them, as the phases of one study, in the order given.

    A folder's files are taken in natural order, and files of no known kind in it are passed over.
    """
    files = [file for path in paths for file in _files(Path(path))]
    if not files:
        raise InputError("no input was given")
    check_size(phases=len(files))
    kinds = {reader: file for file in files if (reader := _reader(file))}
    if len(kinds) > 1:
        raise InputError(
            f"the input mixes kinds of file: {', '.join(f.name for f in kinds.values())}"
        )
    (reader,) = kinds
    return Study(tuple(reader(files)), labels, ed_phase, es_phase, base_plane)
