"""The record of which files myofield wrote in a folder, and the SHA-256 of each."""

import hashlib
import json
from pathlib import Path

FORMAT_VERSION = 1


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_under(folder: Path) -> list[str]:
    """The sorted relative paths of all files and links in a folder, at any depth."""
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(file.relative_to(folder).as_posix() for file in files)


def is_plain_file(folder: Path, name: str) -> bool:
    """Whether a relative path names a file inside the resolved `folder`, through no link."""
    file = folder / name
    return file.is_file() and file.resolve() == file and file.is_relative_to(folder)


def is_unchanged(folder: Path, name: str, checksum: str) -> bool:
    """Whether a relative path still names the very file that had this checksum."""
    return is_plain_file(folder, name) and sha256(folder / name) == checksum


def read_record(file: Path) -> dict[str, str] | None:
    """The checksum of each relative path; or None if the record is missing or damaged."""
    try:
        return dict(json.loads(file.read_bytes())["sha256"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def write_record(file: Path, checksums: dict[str, str]) -> None:
    record = {"format_version": FORMAT_VERSION, "sha256": checksums}
    file.write_text(json.dumps(record, indent=2, sort_keys=True) + "\n", encoding="utf-8")
