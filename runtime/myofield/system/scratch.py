"""Hidden scratch folders, through which files are swapped so that a killed run loses nothing.

A scratch folder's contents say how far its run got. The same code therefore tidies up after a
success, after an error and, in a later run, after a kill.
"""

import itertools
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from myofield.system.checksums import files_under, is_unchanged, read_record, write_record

PREFIX = ".myofield-"
LOCK = "lock"
"""Held while the run lives. The operating system releases it when the process dies."""
DRAFT = "draft"
"""The new files. A swap is complete once this is empty."""
INCOMING = "incoming.json"
"""The new files' checksums, by which an undo knows them from any that a user has changed since."""
REPLACED = "replaced"
"""Earlier files that are known to be ours and unchanged, which a complete swap deletes."""
UNVERIFIED = "old"
"""Earlier files that may hold a user's work, which are never deleted. 0.2.0 used this name too."""
FOLDER_LOCK = ".myofield.lock"
SET_ASIDE = "earlier-output"
UNLOCKED_LIFETIME_S = 3600
"""Scratch with no lock, as 0.2.0 made it, is abandoned once idle for this long. No run pauses for
more than minutes between two files."""

logger = logging.getLogger(__name__)


def unused_path(path: Path) -> Path:
    """The path itself if nothing has it, or else the first free one of NAME-2, NAME-3, ..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not os.path.lexists(free))


def _move(name: str, source: Path, target: Path) -> None:
    """Move a file from one folder to another, and remove the subfolders that this empties."""
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (source / parent).rmdir()


def _undo_swap(scratch: Path) -> None:
    """Take back the new files, and return each earlier one whose place is free."""
    folder, draft = scratch.parent, scratch / DRAFT
    for name, checksum in (read_record(scratch / INCOMING) or {}).items():
        if not (draft / name).exists() and is_unchanged(folder, name, checksum):
            _move(name, folder, draft)
    # Or a second undo could take the returned files for new ones.
    (scratch / INCOMING).unlink(missing_ok=True)
    for held in (scratch / REPLACED, scratch / UNVERIFIED):
        for name in files_under(held):
            if not os.path.lexists(folder / name):
                _move(name, held, folder)


def _settle(scratch: Path) -> None:
    """Bring the folder round a scratch folder to a whole state, so that the scratch can go."""
    if files_under(scratch / DRAFT):
        _undo_swap(scratch)
    if files_under(scratch / UNVERIFIED):
        (scratch / UNVERIFIED).rename(target := unused_path(scratch.parent / SET_ASIDE))
        logger.warning(
            "warning: earlier output that may hold your changes was moved to %s: delete it if not",
            target,
        )


def _may_be_abandoned(scratch: Path) -> bool:
    """Whether this is scratch of this user's whose lock, once taken, shows that its run is dead."""
    if scratch.is_symlink() or (os.name == "posix" and scratch.stat().st_uid != os.getuid()):
        return False
    names = {entry.name for entry in scratch.iterdir()}
    if not names <= {LOCK, DRAFT, INCOMING, REPLACED, UNVERIFIED}:
        return False
    if names > {LOCK}:  # a run takes its lock before it writes anything else
        return True
    last_written = max(path.lstat().st_mtime for path in (scratch, *scratch.rglob("*")))
    return time.time() - last_written > UNLOCKED_LIFETIME_S


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other runs from changing a folder, having first tidied up after any that was killed."""
    from filelock import FileLock, Timeout  # slow to import

    with FileLock(folder / FOLDER_LOCK):
        try:
            for scratch in sorted(folder.glob(f"{PREFIX}*")):
                # A live run holds its lock, and may remove its scratch at any moment.
                with suppress(Timeout, FileNotFoundError, NotADirectoryError):
                    if _may_be_abandoned(scratch):
                        with FileLock(scratch / LOCK, blocking=False):
                            _settle(scratch)
                        shutil.rmtree(scratch, ignore_errors=True)
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release
                (folder / FOLDER_LOCK).unlink()


def clear_abandoned(folder: Path) -> None:
    """Tidy up after killed runs in a folder, as far as this user is allowed to."""
    with suppress(OSError):
        if any(folder.glob(f"{PREFIX}*")):
            with exclusive(folder):
                pass


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new scratch folder in `parent`. If it cannot be settled, it stays for a later run."""
    from filelock import FileLock

    scratch, settled = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent)), False
    try:
        with FileLock(scratch / LOCK):
            try:
                (scratch / REPLACED).mkdir()  # which shows other runs that the lock was taken
                yield scratch
            finally:
                _settle(scratch)
                settled = True
    finally:
        if settled:
            shutil.rmtree(scratch, ignore_errors=True)


def swap(
    draft: Path,
    folder: Path,
    *,
    incoming: dict[str, str],
    replaced: Collection[str],
    unverified: Collection[str],
) -> None:
    """Move a draft's files into a folder, all or none. The caller holds `exclusive(folder)`.

    `incoming` has the checksum of each file in the draft, in the order in which they move. The
    folder's files `replaced` are deleted, and those `unverified` go to `earlier-output/`.
    """
    with scratch_folder(folder) as scratch:
        draft = draft.rename(scratch / DRAFT)
        write_record(scratch / INCOMING, incoming)
        for name in replaced:
            _move(name, folder, scratch / REPLACED)
        for name in unverified:
            _move(name, folder, scratch / UNVERIFIED)
        for name in incoming:
            _move(name, draft, folder)
