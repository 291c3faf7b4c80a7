"""Write a folder whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from myofield.errors import InputError


def _swap(draft: Path, folder: Path, old: Path) -> None:
    """Move the draft's entries into the folder, or leave the folder as it was."""
    done: list[tuple[Path, Path]] = []
    names = sorted(entry.name for entry in draft.iterdir())
    moves = [(folder / name, old / name) for name in names if (folder / name).exists()]
    moves += [(draft / name, folder / name) for name in names]
    try:
        for source, target in moves:
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise


@contextmanager
def replacing_folder(folder: Path, *, marker: str, signature: bytes = b"") -> Iterator[Path]:
    """Yield an empty draft, whose entries replace their namesakes in `folder` on success.

    Other entries of `folder` stay. Namesakes are replaced only if `folder` holds `marker`, the file
    that shows them to be our own earlier output; where its name is common, by holding `signature`.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    folder = folder.resolve()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    scratch = Path(tempfile.mkdtemp(prefix=".myofield-", dir=existing))
    try:
        draft, old = scratch / "draft", scratch / "old"
        draft.mkdir()
        old.mkdir()
        yield draft
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)
            return
        ours = (folder / marker).is_file() and signature in (folder / marker).read_bytes()
        for entry in draft.iterdir():
            if (folder / entry.name).exists() and not ours:
                raise InputError(f"{folder / entry.name} exists and is not myofield's output")
        _swap(draft, folder, old)
    finally:
        shutil.rmtree(scratch)
