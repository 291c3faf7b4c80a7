"""A pydicom plugin for lossless JPEG, through libjpeg-turbo.

Of pydicom's own two, one is under the GPL, and the other ends the process on a damaged file.
"""

from typing import Any

import numpy as np

DECODER_DEPENDENCIES: dict[str, tuple[str, ...]] = {}


def is_available(uid: str) -> bool:
    return True


def decode(source: bytes, runner: Any) -> bytes:
    import imagecodecs

    # Given an array to fill, the library refuses a frame of any other size.
    pixels = np.empty((runner.rows, runner.columns), "u1" if runner.bits_stored <= 8 else "u2")
    imagecodecs.jpeg8_decode(source, out=pixels)
    return pixels.astype(f"<u{runner.bits_allocated // 8}").tobytes()
