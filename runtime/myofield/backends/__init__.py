"""Backends: the libraries that run a bundle's graphs."""

from myofield.backends.cpu import CpuBackend
from myofield.backends.interface import Backend, check_outputs
from myofield.bundle import Bundle
from myofield.errors import BackendError


def open_backend(bundle: Bundle, name: str) -> Backend:
    """A backend that has reproduced the bundle's stored vectors."""
    if name not in ("auto", "cpu"):
        raise BackendError(f"there is no backend '{name}'")
    backend = CpuBackend(bundle)
    for graph, vectors in bundle.vectors.items():
        check_outputs(backend, graph, vectors)
    return backend
