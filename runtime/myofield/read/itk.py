"""Open NRRD and MetaImage files, through SimpleITK."""

import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from myofield.arrays import Array
from myofield.errors import InputError
from myofield.read.headers import Header

HEADER_BYTES = 2**20
"""More than the header of a Slicer segmentation with a thousand segments."""
_DAMAGED = "its voxels are cut off or damaged"
_DATA_FILE = re.compile(rb"^[ \t]*(?:ElementDataFile\s*[=:]|data ?file:)(.*)$", re.I | re.M)
_COMPRESSED = re.compile(rb"^\s*CompressedData\s*[=:]\s*[t1]", re.I | re.M)
_NRRD_SPACE = re.compile(rb"^space: *(left|right|[LR][AP]S)", re.I | re.M)


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(HEADER_BYTES)


def data_file(file: Path) -> str | None:
    """The name of the file that holds a header's voxels; None if it holds them itself."""
    found = _DATA_FILE.search(_start(file))
    name = found[1].strip().decode(errors="replace").removeprefix("./") if found else "LOCAL"
    return None if name.upper() == "LOCAL" else name


def _check_stream(file: Path, voxels: Array) -> None:
    """Refuse a MetaImage whose compressed voxels are damaged, which ITK fills with stray memory."""
    start = _start(file)
    if not (last := _DATA_FILE.search(start)) or not _COMPRESSED.search(start, 0, last.start()):
        return
    name, inflater = data_file(file), zlib.decompressobj(zlib.MAX_WBITS | 32)  # zlib or gzip
    stream = file.with_name(name).read_bytes() if name else file.read_bytes()[last.end() + 1 :]
    content = inflater.decompress(stream, voxels.nbytes + 1)
    if not inflater.eof or (content != voxels.tobytes() and content != voxels.byteswap().tobytes()):
        raise InputError(_DAMAGED)


def open_itk(file: Path) -> Header:
    """The header of an NRRD or a MetaImage file. Raises `InputError` if it is damaged."""
    import SimpleITK  # slow to import

    # A header may name any path, which in a ZIP would lead out of it.
    if (name := data_file(file)) and name not in {own.name for own in file.parent.iterdir()}:
        raise InputError(f"its voxels must be in one file beside it, and {name} is not there")
    is_nrrd = file.suffix.lower() in (".nrrd", ".nhdr")
    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if is_nrrd else "MetaImageIO")
    reader.SetFileName(str(file))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise InputError(f"its header is not {'NRRD' if is_nrrd else 'MetaImage'}") from error
    size, channels = reader.GetSize(), reader.GetNumberOfComponents()
    axes, affine = min(len(size), 3), np.eye(4)
    directions = np.reshape(reader.GetDirection(), (len(size), -1)) * reader.GetSpacing()
    affine[:axes, :axes], affine[:axes, 3] = directions[:axes, :axes], reader.GetOrigin()[:axes]
    shape = (*(*size, 1, 1)[: max(len(size), 3)], channels)

    def load() -> Array:
        try:
            voxels = SimpleITK.GetArrayFromImage(reader.Execute())
        except RuntimeError as error:
            raise InputError(_DAMAGED) from error
        if not is_nrrd:
            _check_stream(file, voxels)
        return np.moveaxis(voxels.reshape(*shape[-2::-1], channels), -1, 0).T

    start = _start(file)
    oriented = _NRRD_SPACE.search(start) if is_nrrd else re.search(rb"Transform|Orientation", start)
    layered = channels > 1 and reader.HasMetaDataKey("Segment0_ID")
    return Header(shape, affine, load, not oriented, layered)
