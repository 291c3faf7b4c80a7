"""Write a folder whole or not at all, replacing only unchanged files that myofield wrote.

Each folder has a hidden record of the files written and their checksums. By it, a file is:

- ours and unchanged: replaced;
- changed, or not ours: left in place, and the run stops if it needs that name;
- ours by its name alone, in a folder with no record: moved to `earlier-output/`.
"""

import logging
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from myofield.errors import InputError
from myofield.system.checksums import (
    files_under,
    is_plain_file,
    is_unchanged,
    read_record,
    sha256,
    write_record,
)
from myofield.system.scratch import DRAFT, clear_abandoned, exclusive, scratch_folder, swap

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    """What a run will write to a folder, as far as that is known before the work."""

    kind: str
    """Names the record, so that different commands can share a folder."""
    patterns: Collection[str] = ()
    """Glob patterns of the files, relative to the folder."""
    unrecorded: Callable[[Path], Collection[str]] = lambda _: ()
    """Given a folder with no record, glob patterns of an earlier run's files in it."""
    inputs: Collection[Path] = ()
    """The files and folders that the run reads, which must stay."""

    @property
    def record(self) -> str:
        return f".myofield.{self.kind}.json"


class _Plan(NamedTuple):
    """What becomes of an earlier run's files, by their relative paths."""

    replaced: list[str]
    unverified: list[str]
    kept: dict[str, str]
    """With the checksums that they were written with, so that a change is still known later."""


def file_contains(file: Path, signature: bytes) -> bool:
    """Whether a file exists and holds these bytes, which tells ours from others of its name."""
    return file.is_file() and signature in file.read_bytes()


def _matching(folder: Path, patterns: Collection[str]) -> set[str]:
    return {path.relative_to(folder).as_posix() for glob in patterns for path in folder.glob(glob)}


def _top_entry(name: str) -> str:
    return name.partition("/")[0]


def _plan(folder: Path, output: Output, new_files: Collection[str] = ()) -> _Plan:
    """Decide the fate of each earlier file, or raise `InputError` if one is in the way."""
    record = read_record(folder / output.record)
    guessed = _matching(folder, output.unrecorded(folder)) if record is None else set()
    unverified = {name for name in guessed if is_plain_file(folder, name)}
    recorded = {name: value for name, value in (record or {}).items() if (folder / name).exists()}
    changed = {name for name, value in recorded.items() if not is_unchanged(folder, name, value)}

    names = (*output.patterns, *new_files)
    needed = _matching(folder, output.patterns)
    needed |= {name for name in new_files if os.path.lexists(folder / name)}
    subfolders = {folder / parent for name in names for parent in Path(name).parents[:-1]}
    blocked = {path.name for path in subfolders if path.is_symlink() or path.is_file()}
    if in_the_way := sorted((needed & changed) | (needed - recorded.keys() - unverified) | blocked):
        first, others = in_the_way[0], len(in_the_way) - 1
        cause = "has been changed" if first in changed else "exists and is not myofield's output"
        raise InputError(
            f"{folder / first} {cause}{f' (and {others} more)' if others else ''}: "
            "move it, or choose another output folder"
        )

    entries = {_top_entry(name) for name in (*recorded, *unverified)}
    inputs = [path.resolve() for path in output.inputs]
    read = {entry for entry in entries if any(p.is_relative_to(folder / entry) for p in inputs)}
    written = {_top_entry(name) for name in names}
    if clash := sorted(read & written):
        raise InputError(
            f"the input in {folder / clash[0]} would be replaced: choose another output folder"
        )
    # A corrected phase is of no use without the other phases, so its subfolder stays whole.
    whole = read | ({_top_entry(name) for name in changed} - written)
    kept = {n: value for n, value in recorded.items() if n in changed or _top_entry(n) in whole}
    return _Plan(
        replaced=sorted(recorded.keys() - kept.keys()),
        unverified=sorted(name for name in unverified if _top_entry(name) not in whole),
        kept=kept,
    )


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def check_replaceable(folder: Path, output: Output) -> None:
    """Tidy up after killed runs, and raise `InputError` if `replacing_folder` would refuse."""
    folder = folder.resolve()
    if not (existing := _nearest_existing(folder)).is_dir():
        raise InputError(f"{existing} is a file, not a folder")
    # A run's scratch lies beside the folder if the folder did not exist when it started.
    clear_abandoned(_nearest_existing(folder.parent))
    if existing == folder:
        with exclusive(folder):
            _plan(folder, output)


def _publish(draft: Path, folder: Path, output: Output) -> None:
    """Put a finished draft, with its record, in place of the folder's earlier output."""
    checksums = {name: sha256(draft / name) for name in files_under(draft)}
    write_record(draft / output.record, checksums)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.rename(folder)
            return
        except OSError:
            if not folder.is_dir():  # else another run has just made it
                raise
    with exclusive(folder):
        plan = _plan(folder, output, checksums)
        write_record(draft / output.record, plan.kept | checksums)
        # The record moves last, over the earlier one, and so completes the swap.
        incoming = checksums | {output.record: sha256(draft / output.record)}
        swap(draft, folder, incoming=incoming, replaced=plan.replaced, unverified=plan.unverified)
    for entry in sorted({_top_entry(name) for name in plan.kept}):
        logger.warning("note: %s is kept from an earlier run", folder / entry)


@contextmanager
def replacing_folder(folder: Path, output: Output) -> Iterator[Path]:
    """Yield an empty draft, whose files replace the earlier `output` in `folder` on success.

    Raises `InputError`, before the draft is yielded if `output` allows, when a changed file, a
    user's own file or an input is in the way. After any error the folder is as it was.
    """
    check_replaceable(folder, output)
    folder = folder.resolve()
    with scratch_folder(_nearest_existing(folder)) as scratch:
        (draft := scratch / DRAFT).mkdir()
        yield draft
        _publish(draft, folder, output)


@contextmanager
def replacing_file(file: Path) -> Iterator[Path]:
    """Yield a draft of the same name, which takes the file's place on success."""
    file.parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent := file.parent.resolve())
    with scratch_folder(parent) as scratch:
        (scratch / DRAFT).mkdir()
        yield (draft := scratch / DRAFT / file.name)
        draft.replace(file)
