"""No backend serves until it has reproduced what torch computed at export."""

from collections.abc import Iterable

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.loading import GRAPHS, STUDY_AXES, Bundle
from myofield.errors import BackendError

TOLERANCE = 1e-3
"""Of an output's largest value: 0.05 mm in a position, and far above float32 rounding."""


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
    with backend.working():
        found = backend.run(graph, **{name: backend.to_device(vectors[name]) for name in inputs})
        for name, output in zip(outputs, found, strict=True):
            if relative_error(backend.to_host(output), vectors[name]) > TOLERANCE:
                raise BackendError(
                    f"the {backend.name} backend gives a wrong '{name}' in graph '{graph}'"
                )


def self_test(backend: Backend, bundle: Bundle, graphs: Iterable[str] | None = None) -> None:
    """Of these graphs, or else of all."""
    for graph in bundle.vectors if graphs is None else graphs:
        check_outputs(backend, graph, vectors := bundle.vectors[graph])
        for size in backend.distinct_sizes(graph):
            check_outputs(backend, graph, resized(vectors, size))
