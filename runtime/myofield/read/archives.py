"""Unpack a ZIP of a study's folder."""

import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from myofield.data.limits import check_size
from myofield.errors import InputError

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
_ENCRYPTED = 1
"""A bit of an entry's flags."""


def _check(entries: list[zipfile.ZipInfo], archive: Path) -> None:
    check_size(
        packed_files=sum(not entry.is_dir() for entry in entries),
        unpacked_bytes=sum(entry.file_size for entry in entries),
    )
    for entry in entries:
        path = PureWindowsPath(entry.filename)  # which knows both slashes, and drives
        if path.anchor or ".." in path.parts:
            raise InputError(f"{archive} holds a path that leads out of it")
        if entry.flag_bits & _ENCRYPTED:
            raise InputError(f"{archive} needs a password: unpack it first")
        # The library inflates no more than the stated size, but bounds no other method.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{archive} is not compressed with Deflate: unpack it first")


def unpack(archive: Path, folder: Path) -> Path:
    """Unpack a ZIP into an empty `folder`, and return the folder within that holds its content.

    Raises `InputError`, before anything is written, if it passes a limit or a path leads out of
    it; and if it is damaged.
    """
    try:
        with zipfile.ZipFile(archive) as opened:
            _check(opened.infolist(), archive)
            opened.extractall(folder)
    except (*_DAMAGE, OSError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or is no ZIP"
        raise InputError(f"cannot unpack {archive}: {cause}") from error
    while True:
        shown = [own for own in folder.iterdir() if own.name[0] != "." and own.name != "__MACOSX"]
        if len(shown) != 1 or not shown[0].is_dir():
            return folder
        (folder,) = shown
