"""Cut crops from MR images, and pass them through the segmenter."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array, read_only
from myofield.backends.interface import Backend, slices
from myofield.backends.pixels import interpolated
from myofield.bundle.crop_space import PIXEL_MM, SIDE, standardised
from myofield.data.study import LabelMap
from myofield.geometry.slices import Slice, sheared_onto
from myofield.segment.rings import Ring, as_rings, measure_crops
from myofield.segment.segmentation import Outline
from myofield.system.memory import recalled
from myofield.system.threads import in_parallel

LEAST_BATCH = 4
"""Crops in one call. With fewer, the call itself costs more than their arithmetic."""
POINTS_PER_CROP = 512
"""A crop's worth of a backend's batch."""
MOST_AT_ONCE = 32
"""Crops in one run of the network, which bounds its memory."""
EDGE_PIXELS = 1e-3
"""Beyond an image's last pixel, that rounding may put a place which lies on it."""


@lru_cache(maxsize=512)
def _placed(shape: tuple[int, ...], *contents: bytes) -> tuple[Array, Array]:
    """A crop's matrices to the patient (4, 4) and to its image (2, 3), which all phases share.

    The second is rounded to a hundredth of a pixel or so. The last digits of another slice's header
    then make no difference to the crop's pixels.
    """
    affine, stack_axes, centre_mm = map(np.frombuffer, contents)
    source, stack_axes = (
        Slice(np.broadcast_to(0, shape), affine.reshape(4, 4)),
        stack_axes.reshape(2, 3),
    )
    along, normal = np.cross(*stack_axes), source.normal
    axes = sheared_onto(stack_axes, normal)
    origin_mm = along * (normal @ source.middle_mm) / (normal @ along)
    to_patient = np.eye(4)
    to_patient[:3, :3] = np.column_stack([*PIXEL_MM * axes, along])
    to_patient[:3, 3] = origin_mm + (centre_mm - PIXEL_MM * (SIDE - 1) / 2) @ axes
    to_source = np.linalg.solve(source.voxel_to_patient, to_patient)[:2]
    rounded = np.column_stack([to_source[:, :2].round(4), to_source[:, 3].round(2)])
    return read_only(to_patient), read_only(rounded)


@dataclass(frozen=True)
class Crop:
    source: Slice
    axes: Array
    """(2, 3), down the crop and across it. A stack's crops share them."""
    centre_mm: Array
    """(2,), along those axes."""

    @cached_property
    def _matrices(self) -> tuple[Array, Array]:
        arrays = self.source.voxel_to_patient, self.axes, self.centre_mm
        return _placed(self.source.pixels.shape, *(np.asarray(a, float).tobytes() for a in arrays))

    @property
    def voxel_to_patient(self) -> Array:
        """Where the crop's pixels lie, in the plane of its own slice."""
        return self._matrices[0]

    @property
    def to_source(self) -> Array:
        """(2, 3), from a pixel's (i, j, 1) to its place in the image."""
        return self._matrices[1]

    @property
    def content(self) -> Hashable:
        """Equal for two crops only if their pixels are."""
        pixels = self.source.pixels
        digest = hashlib.sha256(np.ascontiguousarray(pixels).data).digest()
        return digest, pixels.shape, pixels.dtype, *self.to_source.ravel().tolist()

    def outline(self, ring: Ring) -> Outline:
        """What was found in this crop, in its place in the patient."""
        return Outline(LabelMap(ring.labels[..., None], self.voxel_to_patient), ring.weights)


class _Windows(NamedTuple):
    """The parts of N images that their crops cover. It is an argument of a backend's work."""

    pixels: Array
    """Of all, flattened and joined. Each has one row and one column to spare."""
    first: Array
    columns: Array
    """(N, 1, 1): where a window starts among those, and how wide it is."""
    to_window: Array
    """(2, 3, N, 1, 1), from a crop's (i, j, 1)."""
    last: Array
    """(2, N, 1, 1), the last row and column of the image within the window."""
    darkest: Array
    """(N, 1, 1), of the whole image."""

    @classmethod
    def of(cls, crops: Sequence[Crop]) -> "_Windows":
        to_source = np.array([crop.to_source for crop in crops])
        reach = to_source @ np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0] * 4]) * (SIDE - 1)
        reach += to_source[..., 2:]
        final = np.array([crop.source.pixels.shape for crop in crops]) - 1
        low = (reach.min(axis=2) - 1).clip(0, final).astype(int)
        last = (reach.max(axis=2) + 2).clip(0, final).astype(int) - low
        ends = np.cumsum([0, *(last + 2).prod(axis=1)])
        pixels, darkest = np.zeros(ends[-1], np.float32), np.empty(len(crops))
        for n, ((i, j), (rows, columns)) in enumerate(
            zip(low.tolist(), (last + 1).tolist(), strict=True)
        ):
            image = crops[n].source.pixels
            window = pixels[ends[n] : ends[n + 1]].reshape(rows + 1, -1)
            window[:-1, :-1], darkest[n] = image[i : i + rows, j : j + columns], image.min()
        to_source[..., 2] -= low
        first, widths = ends[:-1].astype(np.int32), (last[:, 1] + 2).astype(np.int32)
        per_crop = first, widths, to_source.transpose(1, 2, 0), last.T.astype(float), darkest
        return cls(pixels, *(values[..., None, None] for values in per_crop))

    def cut(self, backend: Backend) -> Array:
        """(N, SIDE, SIDE). Beyond an image's edge all is as dark as its darkest pixel."""
        xp, steps = backend.xp, backend.to_device(np.arange(float(SIDE)))
        down, across, origin = (self.to_window[:, part, ...] for part in range(3))
        places = (down * steps[:, None] + origin) + across * steps
        within = xp.minimum(xp.maximum(places, 0.0), self.last)
        inside = xp.abs(places - within) < EDGE_PIXELS
        axes = within[0, ...], within[1, ...]
        values = interpolated(backend, self.pixels, axes, (self.columns, 1), self.first)
        return xp.where(inside[0, ...] & inside[1, ...], values, self.darkest)


def _cut(backend: Backend, windows: _Windows) -> list[Array]:
    return [windows.cut(backend)]


def crop_pixels(backend: Backend, crops: Sequence[Crop]) -> Array:
    """A numpy array (N, SIDE, SIDE), of what the segmenter sees before it is standardised."""
    return backend.computed(_cut, _Windows.of(crops))[0]


def _segmented(backend: Backend, windows: _Windows, with_shares: bool) -> list[Array]:
    xp, images = backend.xp, standardised(windows.cut(backend))
    runs = slices(images.shape[0], MOST_AT_ONCE)
    shares = [backend.run("segment", images=images[None, run, ...])[0][0, ...] for run in runs]
    shares = xp.concat(shares) if len(shares) > 1 else shares[0]
    return measure_crops(backend, shares) + [shares] * with_shares


def classify(
    backend: Backend, crops: Sequence[Crop], further: Callable[[Array, Ring], Any] | None = None
) -> list[Any]:
    """Each crop's `Ring`; or what `further` makes of its probabilities and of that, on the host.

    If a `ScanMemory` is in use, only the crops that it lacks are run. So `further` must depend on
    nothing else, and the results must not be changed.
    """

    def run(batch: Sequence[Crop]) -> list[Any]:
        found = backend.computed(_segmented, _Windows.of(batch), further is not None)
        if further is None:
            return as_rings(*found)
        pairs = zip(found[-1], as_rings(*found[:-1]), strict=True)
        return in_parallel(lambda pair: further(*pair), list(pairs))

    size = max(LEAST_BATCH, backend.batch_points // POINTS_PER_CROP)
    return recalled(crops, lambda crop: (further, crop.content), run, size, backend.map)
