"""Backends: the libraries that run a bundle's graphs."""

import logging
from pathlib import Path

from myofield.backends.interface import Backend
from myofield.backends.self_test import self_test
from myofield.bundle.loading import IMAGE_GRAPHS, Bundle
from myofield.errors import BackendError

BACKENDS = ("tensorrt", "tensorrt-rtx", "cuda", "cupy", "cpu")
"""In the order in which `auto` tries them: by how little each leaves to the interpreter."""

logger = logging.getLogger(__name__)


def _open_on_gpu(bundle: Bundle, name: str, engines: Path | None) -> Backend:
    if name == "cupy":
        from myofield.backends.cupy import CupyBackend

        return CupyBackend(bundle)
    if name == "cuda":
        from myofield.backends.cuda import CudaBackend

        return CudaBackend(bundle)
    from myofield.backends.tensorrt import TensorRtBackend

    return TensorRtBackend(bundle, name, engines)


def _open(bundle: Bundle, name: str, engines: Path | None) -> Backend:
    if name == "cpu":
        from myofield.backends.cpu import CpuBackend

        backend: Backend = CpuBackend(bundle)
        backend.untested = frozenset(bundle.graphs.keys() & IMAGE_GRAPHS)
        self_test(backend, bundle, bundle.graphs.keys() - backend.untested)
        return backend
    try:
        backend = _open_on_gpu(bundle, name, engines)
        self_test(backend, bundle)
    except BackendError:
        raise
    except Exception as error:  # the GPU libraries' errors share no narrower class
        raise BackendError(f"the {name} backend cannot run here: {error}") from error
    return backend


def open_backend(bundle: Bundle, name: str = "auto", engines: Path | None = None) -> Backend:
    """A backend that has reproduced the bundle's stored vectors. Only `auto` tries several."""
    if name in BACKENDS:
        return _open(bundle, name, engines)
    if name != "auto":
        raise BackendError(f"there is no backend '{name}': choose auto, {', '.join(BACKENDS)}")
    from myofield.backends.device import missing_gpu

    for candidate in () if missing_gpu() else BACKENDS[:-1]:
        try:
            return _open(bundle, candidate, engines)
        except BackendError as error:
            installed = not isinstance(error.__cause__, ModuleNotFoundError)
            logger.log(logging.WARNING if installed else logging.INFO, "%s", error)
    return _open(bundle, "cpu", engines)
