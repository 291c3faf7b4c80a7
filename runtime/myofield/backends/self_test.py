"""No backend serves until it has reproduced what torch computed at export."""

from collections.abc import Iterable, Sequence

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.backends.kernels import SCATTERS, listed, scattered, sorted_rows, tallied
from myofield.backends.pixels import holes, interpolated, piece_sizes, window_sums
from myofield.backends.views import Staging
from myofield.bundle.loading import GRAPHS, STUDY_AXES, Bundle
from myofield.errors import BackendError

TOLERANCE = 1e-3
"""Of an output's largest value: 0.05 mm in a position, and far above float32 rounding."""
REPLAYED_USES = 3
"""The third is the first to replay a recording on other numbers than it was made with."""


class _Answering(Staging):
    """numpy, with a stored answer in place of a graph."""

    def __init__(self, answer: Array) -> None:
        self._answer = answer

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        return [self._answer]


def relative_error(found: Array, expected: Array) -> float:
    """What `TOLERANCE` limits; infinite for a wrong shape or a NaN."""
    if found.shape != expected.shape or not np.isfinite(found).all():
        return np.inf
    return np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-2)


def resized(vectors: dict[str, Array], size: tuple[int, int]) -> dict[str, Array]:
    """Inputs and outputs, repeated or cut to this many phases and points."""
    result = {}
    for name, values in vectors.items():
        for axis in range(STUDY_AXES.get(name, 2)):
            values = values.take(np.arange(size[axis]), axis, mode="wrap")
        result[name] = values
    return result


def check_outputs(backend: Backend, graph: str, vectors: dict[str, Array]) -> None:
    """Raise unless the backend turns these inputs into these outputs."""
    inputs, outputs = GRAPHS[graph]
    with backend.working(), backend.held():
        found = backend.run(graph, **{name: backend.to_device(vectors[name]) for name in inputs})
        for name, output in zip(outputs, found, strict=True):
            if relative_error(backend.to_host(output), vectors[name]) > TOLERANCE:
                raise BackendError(
                    f"the {backend.name} backend gives a wrong '{name}' in graph '{graph}'"
                )


def _every_operation(
    backend: Backend, a: Array, index: Array, inputs: dict[str, Array]
) -> list[Array]:
    """Work that uses all that `recordable` offers, on a matrix `a` (N, N), and runs a graph."""
    xp, size = backend.xp, a.shape[0]
    positive = a @ a.T + backend.to_device(size * np.eye(size))
    stack = xp.stack([xp.sin(a), xp.cos(a), xp.atan2(a, 1 + xp.abs(a))], axis=1)
    turned = xp.permute_dims(stack, (1, 0, 2))
    nearest = xp.argmin(a, axis=1)
    whole = xp.astype(xp.floor(8 * xp.abs(a)) + xp.round(a * a), xp.int32)
    keys = backend.on_raw(sorted_rows, (whole << 4) | (whole >> 1))
    whole = xp.where(whole > 30, 0, whole)
    chosen = ~(whole <= 3) & (whole != 5) | (a >= 2)
    return [
        backend.solve_positive(positive, a[:, 1:4]),
        turned.mT @ turned[:, :, :5] - xp.reshape(turned @ a[0, :], (3, size, 1)),
        xp.take(stack, xp.maximum(index, 2) + 1, axis=2) * xp.take(a[:, 0], nearest[:1]),
        xp.where(a > 0, xp.log(1 + a**2), -xp.sqrt(xp.exp(a))) / xp.max(a) + 2 / xp.min(a),
        xp.sum(xp.astype(a < 0.5, xp.float32) + xp.minimum(xp.sign(a), 0.5), axis=0, keepdims=True),
        xp.sum(
            xp.concat([xp.broadcast_to(a[:1, :], (2, size)), xp.ones((1, size), dtype=a.dtype)])
        ),
        xp.astype(index == 3, xp.float32),
        xp.astype(keys // 3, xp.float32),
        *(
            xp.astype(backend.on_raw(scattered, whole[0, :] & 7, whole, 9, how), xp.float32)
            for how in SCATTERS
        ),
        xp.astype(backend.on_raw(listed, xp.astype(whole, xp.uint8) > 20, size**2), xp.float32),
        backend.on_raw(tallied, whole & 7, xp.where(chosen, turned, 0.0), 8),
        *backend.run("motion", **inputs),
    ]


def check_replay(backend: Backend, bundle: Bundle) -> None:
    """Raise unless recorded work is right: call by call, as it is recorded, and on new numbers."""
    rng, vectors = np.random.default_rng(0), bundle.vectors["motion"]
    inputs = {name: vectors[name] for name in GRAPHS["motion"].inputs}
    for use in range(REPLAYED_USES):
        arguments = rng.normal(size=(70, 70)), rng.integers(69, size=40)
        order = np.roll(np.arange(len(vectors["tau"])), use)
        rolled = {name: values[order] for name, values in inputs.items()}
        expected = _Answering(vectors["ed_points"][order]).computed(
            _every_operation, *arguments, {}
        )
        with backend.working():
            found = backend.replayed(_every_operation, *arguments, rolled)
        if max(map(relative_error, found, expected)) > TOLERANCE:
            raise BackendError(f"the {backend.name} backend computes wrongly on its arrays")


def _every_image_operation(backend: Backend, images: Array, places: Array) -> list[Array]:
    xp, mask = backend.xp, images > 0
    sizes, largest = piece_sizes(backend, mask)
    between = interpolated(backend, images, (places[0, :], places[1, :]), (images.shape[2], 1), 0)
    return [
        sizes == largest,
        piece_sizes(backend, mask, xp.astype(9 * images[0, ...] ** 2, xp.int32), corners=True)[0],
        backend.on_raw(holes, mask),
        backend.on_raw(listed, mask, None),
        window_sums(backend, images, 3, 5),
        between,
    ]


def check_images(backend: Backend) -> None:
    """Raise unless what `pixels` offers gives the same on this backend as on numpy."""
    rng = np.random.default_rng(0)
    arguments = _every_image_operation, rng.normal(size=(3, 20, 24)), rng.uniform(0, 19, (2, 50))
    found, expected = (
        [result.astype(float) for result in each.computed(*arguments)]
        for each in (backend, Staging())
    )
    if max(map(relative_error, found, expected)) > TOLERANCE:
        raise BackendError(f"the {backend.name} backend computes wrongly on images")


def self_test(backend: Backend, bundle: Bundle, graphs: Iterable[str] | None = None) -> None:
    """Of these graphs, or else of all."""
    for graph in bundle.vectors if graphs is None else graphs:
        check_outputs(backend, graph, vectors := bundle.vectors[graph])
        for size in backend.distinct_sizes(graph):
            check_outputs(backend, graph, resized(vectors, size))
