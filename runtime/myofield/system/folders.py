"""Write a folder whole or not at all."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from myofield.errors import InputError


def signed(file: Path, signature: bytes) -> bool:
    """Whether a file with a common name is one that we wrote."""
    return file.is_file() and signature in file.read_bytes()


def _swap(draft: Path, folder: Path, old: Path, earlier: Collection[str]) -> None:
    """Move the draft's entries into the folder, or leave the folder as it was."""
    done: list[tuple[Path, Path]] = []
    names = sorted(entry.name for entry in draft.iterdir())
    moves = [(folder / name, old / name) for name in earlier if (folder / name).exists()]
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
def replacing_folder(folder: Path, earlier: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty draft, whose entries go into `folder` on success.

    They replace the entries `earlier`, which are our own. Any other stays, and is never replaced.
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
        for entry in draft.iterdir():
            if (folder / entry.name).exists() and entry.name not in earlier:
                raise InputError(f"{folder / entry.name} exists and is not myofield's output")
        _swap(draft, folder, old, earlier)
    finally:
        shutil.rmtree(scratch)


@contextmanager
def replacing_file(file: Path) -> Iterator[Path]:
    """Yield a draft of the same name, which takes the file's place on success."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".myofield-", dir=file.parent) as scratch:
        yield (draft := Path(scratch, file.name))
        draft.replace(file)
