"""Files to a `Study`."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from myofield.data.limits import check_size
from myofield.data.study import Labels, Plane, Study, Subject
from myofield.errors import InputError
from myofield.read.guide_points import is_guide_points, read_guide_points
from myofield.read.nifti import read_nifti
from myofield.read.points import read_points

DICOM_RESULTS = "dicom-results"
"""The folder that we write them to. They would replace the images that they came from."""

Reader = Callable[[list[Path]], Study]


def _reader(file: Path) -> Reader | None:
    name = file.name.lower()
    if name.endswith((".nii", ".nii.gz")):
        return read_nifti
    if name.endswith((".obj", ".ply")):
        return read_points
    return read_guide_points if name.endswith(".txt") and is_guide_points(file) else None


def natural_order(path: Path) -> list[int | str]:
    """A sort key under which `2.obj` comes before `10.obj`."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _is_dicom(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix.lower() == ".dcm" or stream.read(132)[128:] == b"DICM"


def _dicom_files(folder: Path) -> list[Path]:
    """In the folder and below it, but for hidden files and our own results."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != DICOM_RESULTS)
        shown = (Path(parent, name) for name in names if name[0] != ".")
        files += sorted((f for f in shown if f.is_file() and _is_dicom(f)), key=natural_order)
        check_size(instances=len(files))
    return files


def could_be_a_study(path: Path) -> bool:
    """A folder, or a file that can hold a whole study."""
    try:
        return path.name[0] != "." and (path.is_dir() or bool(_reader(path)) or _is_dicom(path))
    except OSError:
        return True  # reading it will say why it cannot be read


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        entries = (e for e in path.iterdir() if e.is_file() and not e.name.startswith("."))
        files = sorted(filter(_reader, entries), key=natural_order) or _dicom_files(path)
    elif path.name.upper() == "DICOMDIR" and path.is_file():
        files = _dicom_files(path.parent)
    elif path.is_file():
        files = [path] if _reader(path) or _is_dicom(path) else []
    else:
        raise InputError(f"{path} does not exist")
    if not files:
        raise InputError(f"{path} holds no DICOM, NIfTI, OBJ or PLY points, or biv-me guide points")
    return files


def read_study(
    *paths: str | os.PathLike[str],
    labels: Labels | None = None,
    ed_phase: int | None = None,
    es_phase: int | None = None,
    base_plane: Plane | None = None,
    right_ventricle_mm: Sequence[float] | None = None,
    cycle_fractions: Sequence[float] | None = None,
    subject: Subject | None = None,
) -> Study:
    """Read files, or folders of them, as the phases of one study, in the order given.

    A folder's files are taken in natural order, and files of no known kind in it are passed over.
    DICOM is sorted by its headers, and is also found in a folder's folders. What is stated
    here replaces what the files say.
    """
    files = [file for path in paths for file in _files(Path(path))]
    if not files:
        raise InputError("no input was given")
    kinds = {_reader(file): file for file in files}
    if len(kinds) > 1:
        raise InputError(
            f"the input mixes kinds of file: {', '.join(f.name for f in kinds.values())}"
        )
    (reader,) = kinds
    if reader:
        check_size(phases=len(files))
        study = reader(files)
    else:
        from myofield.read.dicom import read_dicom  # pydicom is slow to import

        study = read_dicom(files)
    return study.stating(
        labels=labels,
        ed_phase=ed_phase,
        es_phase=es_phase,
        base_plane=base_plane,
        right_ventricle_mm=right_ventricle_mm,
        cycle_fractions=cycle_fractions,
        subject=subject,
    )
