"""Backends: the libraries that run a bundle's graphs."""

import logging
from pathlib import Path

from myofield.backends.interface import Backend
from myofield.backends.self_test import check_images, check_replay, self_test
from myofield.bundle.loading import OPTIONAL_GRAPHS, Bundle
from myofield.errors import BackendError

BACKENDS = ("tensorrt", "tensorrt-rtx", "cupy", "cuda", "cpu")
"""In the order in which `auto` tries them. The first three replay CUDA graphs, which the fourth
cannot."""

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
        backend.untested = frozenset(bundle.graphs.keys() & OPTIONAL_GRAPHS)
        self_test(backend, bundle, bundle.graphs.keys() - backend.untested)
        return backend
    try:
        backend = _open_on_gpu(bundle, name, engines)
        self_test(backend, bundle)
        check_replay(backend, bundle)
        check_images(backend)
    except BackendError:
        raise
    except Exception as error:  # the GPU libraries' errors share no narrower class
        raise BackendError(f"the {name} backend cannot run here: {error}") from error
    return backend


def _first_on_gpu(bundle: Bundle, engines: Path | None) -> Backend | str:
    """The first GPU backend that works; or else why none does."""
    from myofield.backends.device import missing_gpu

    if reason := missing_gpu():
        return reason
    failures = []
    for candidate in BACKENDS[:-1]:
        try:
            return _open(bundle, candidate, engines)
        except BackendError as error:
            installed = not isinstance(error.__cause__, ModuleNotFoundError)
            logger.log(logging.WARNING if installed else logging.INFO, "%s", error)
            failures += [str(error)] * installed
    return "; ".join(failures) or "no GPU backend is installed"


def open_backend(bundle: Bundle, name: str = "auto", engines: Path | None = None) -> Backend:
    """Open a backend that has reproduced the bundle's stored vectors.

    `gpu` takes the first GPU backend that works, and `auto` falls back from those to the CPU.
    Raises `BackendError` if the one that was asked for cannot run.
    """
    if name in BACKENDS:
        return _open(bundle, name, engines)
    if name not in ("auto", "gpu"):
        raise BackendError(f"there is no backend '{name}': choose auto, gpu, {', '.join(BACKENDS)}")
    from myofield.backends.device import NO_DRIVER

    if isinstance(found := _first_on_gpu(bundle, engines), Backend):
        return found
    if name == "gpu":
        raise BackendError(f"a GPU is needed, but {found}")
    if found != NO_DRIVER:
        logger.warning("running on the CPU, because %s", found)
    backend = _open(bundle, "cpu", engines)
    backend.why_no_gpu = found
    return backend
