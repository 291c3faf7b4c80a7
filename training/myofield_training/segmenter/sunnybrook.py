"""The Sunnybrook cardiac data (Radau et al., 2009; CC0), as pictures with no geometry.

docs/training.md describes the folder's layout.
"""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, special

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, PIXEL_MM, WALL
from myofield.errors import InputError
from myofield_training.segmenter.slices import Slices, centred, joined, slices_of

HELD_OUT = tuple(f"SCD000{number:02d}01" for number in (3, 5, 13, 16, 19, 22, 27, 31, 35, 39, 43))
"""Never trained on: the two patients whose DICOM is public, and nine more of every pathology.
All but the second have long-axis cines."""
PHASES = 20
MASK_EXCESS_PIXELS, MASK_OFFSET_PIXELS = 0.55, 0.26
"""The masks are larger than the experts' contours, and lie too far up and left."""


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read Sunnybrook's pictures from {path}: {error}") from error


def picture(archive: zipfile.ZipFile, name: str) -> Array:
    """One picture of an archive, in greys."""
    return np.array(Image.open(io.BytesIO(archive.read(name))).convert("L"))


def _mask(archive: zipfile.ZipFile, name: str) -> Array:
    # A blur of one pixel turns the distance from the edge into a share, by the normal curve.
    shares = ndimage.gaussian_filter((picture(archive, name) > 0).astype(np.float32), 1)
    return ndimage.shift(shares, MASK_OFFSET_PIXELS, order=1) > special.ndtr(MASK_EXCESS_PIXELS)


def labelled_slices(folder: Path, *, held_out: bool) -> Slices:
    """The short-axis images that experts outlined: the cavity, and at ED the wall too."""
    parts = []
    with _archive(folder / "labelled.zip") as archive:
        names = set(archive.namelist())
        for stem in sorted(n.removesuffix("_endo.png") for n in names if n.endswith("_endo.png")):
            cavity = _mask(archive, f"{stem}_endo.png")
            if stem.startswith(HELD_OUT) != held_out or not cavity.any():
                continue
            walled = f"{stem}_epi.png" in names
            labels = np.where(cavity, CAVITY, walled and WALL * _mask(archive, f"{stem}_epi.png"))
            pair = np.stack([picture(archive, f"{stem}.png"), labels])
            image, labels = centred(pair, np.argwhere(cavity).mean(axis=0))[:, None]
            classes = (WALL, CAVITY) if walled else (CAVITY,)
            parts.append(slices_of(image, labels, pixel_mm=PIXEL_MM, classes=classes))
    return joined(parts)


def cines(folder: Path, *, held_out: bool) -> Iterator[tuple[str, str, Array]]:
    """Each unlabelled series: its patient, its name, and its pictures.

    Those are (slices, PHASES, rows, columns). The short-axis stack is named `sax`.
    """
    for file in sorted((folder / "cine").glob("*.zip")):
        if (file.stem in HELD_OUT) == held_out:
            with _archive(file) as archive:
                names = sorted(archive.namelist())
                for series in sorted({name.split("/")[0] for name in names}):
                    own = np.array(
                        [picture(archive, n) for n in names if n.startswith(f"{series}/")]
                    )
                    yield file.stem, series, own.reshape(-1, PHASES, *own.shape[1:])
