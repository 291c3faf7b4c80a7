"""Operations on batches of images, written once for every backend.

Connected pieces come from scipy's `ndimage` or from CuPy's. They wait for the device, so work that
uses them goes through `Backend.computed`.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

import numpy as np

from myofield.arrays import Array, library_of, taken
from myofield.backends.interface import Backend
from myofield.backends.kernels import on_host, scattered

SIDES = np.pad([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], ((1, 1), (0, 0), (0, 0))).astype(bool)
SIDES_AND_CORNERS = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
"""A pixel's neighbours within its own image of a batch (N, I, J)."""


def _pieces(mask: Array, neighbours: Array) -> tuple[Array, int]:
    name = "scipy.ndimage" if on_host(mask) else "cupyx.scipy.ndimage"
    return import_module(name).label(mask, neighbours)


def _piece_sums(mask: Array, votes: Array | None, corners: bool) -> Array:
    library = library_of(mask)
    pieces, count = _pieces(mask, SIDES_AND_CORNERS if corners else SIDES)
    if count == int(mask.any(axis=(1, 2)).sum()):  # no piece has a rival
        return mask.astype(np.int32)
    votes = mask.astype(np.int32) if votes is None else votes * mask
    return library.take(scattered(pieces.ravel(), votes.reshape(1, -1), count + 1), pieces)


def piece_sizes(
    backend: Backend, mask: Array, votes: Array | None = None, *, corners: bool = False
) -> tuple[Array, Array]:
    """How large each pixel's piece of a mask (N, I, J) is, and each image's largest (N, 1, 1).

    The sizes serve only to compare pieces of one image. They count pixels, or sum their `votes`
    (I, J) of int32. Pieces join across `corners`, or only across sides.
    """
    sizes = backend.on_raw(_piece_sums, mask, votes, corners)
    return sizes, backend.xp.max(sizes, axis=(1, 2), keepdims=True)


def holes(mask: Array) -> Array:
    """What a raw mask (N, I, J) encloses within each of its images."""
    library, (count, rows, columns) = library_of(mask), mask.shape
    around = library.ones((count, rows + 2, columns + 2), bool)
    around[:, 1:-1, 1:-1] = ~mask
    regions, _ = _pieces(around, SIDES)
    return (regions[:, 1:-1, 1:-1] != regions[:, :1, :1]) & ~mask


@cache
def _window(side: int, width: int) -> Array:
    """(side, side), whose product with a row sums its runs of `width`, reflected at the ends."""
    rows = np.pad(np.eye(side, dtype=np.float32), ((width // 2,) * 2, (0, 0)), "symmetric")
    return np.sum([rows[shift : shift + side].T for shift in range(width)], axis=0)


def window_sums(backend: Backend, images: Array, rows: int, columns: int) -> Array:
    """The sums of images (N, I, J) over a window of so many rows and columns round each pixel."""
    if columns > 1:
        images = images @ backend.to_device(_window(images.shape[2], columns))
    return backend.to_device(_window(images.shape[1], rows).T) @ images if rows > 1 else images


def interpolated(
    backend: Backend, values: Array, places: Sequence[Array], strides: Sequence[Array], first: Array
) -> Array:
    """Flattened `values` between their nodes, linearly along each of any number of axes.

    Args:
        backend: Holds all of these arrays.
        values: Of float32.
        places: One array for each axis, from 0 up to but excluding its last node.
        strides: Of each axis among the values.
        first: The index of the grid's first node. It and the strides broadcast against the places.
    """
    xp, shares = backend.xp, []
    for place, stride in zip(places, strides, strict=True):
        node = xp.floor(place)
        first = first + xp.astype(node, xp.int32) * stride
        shares.append(place - node)

    def along(axis: int, index: Array) -> Array:
        if axis == len(shares):
            return taken(values, index)
        near = along(axis + 1, index)
        return near + shares[axis] * (along(axis + 1, index + strides[axis]) - near)

    return along(0, first)
