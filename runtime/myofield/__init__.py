"""A beating 3D mesh of the left ventricle's wall, and its clinical numbers, from a study."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from myofield.errors import (
    BackendError,
    BundleError,
    FitError,
    InputError,
    MyofieldError,
    ServerError,
)
from myofield.read import read_study
from myofield.reconstruction import Reconstruction, Report, SliceShift
from myofield.sources import Series
from myofield.study import Image, LabelMap, Labels, Phase, Plane, PointKind, PointSet, Study
from myofield.write import write_reconstruction

if TYPE_CHECKING:
    from myofield.reconstructor import Reconstructor
    from myofield.service.client import Client

__all__ = [
    "BackendError",
    "BundleError",
    "Client",
    "FitError",
    "Image",
    "InputError",
    "LabelMap",
    "Labels",
    "MyofieldError",
    "Phase",
    "Plane",
    "PointKind",
    "PointSet",
    "Reconstruction",
    "Reconstructor",
    "Report",
    "Series",
    "ServerError",
    "SliceShift",
    "Study",
    "read_study",
    "write_reconstruction",
]

# A client need not load ONNX Runtime, nor a reconstructor gRPC.
_ON_FIRST_USE = {"Client": "myofield.service.client", "Reconstructor": "myofield.reconstructor"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'myofield' has no attribute '{name}'")
    return getattr(import_module(_ON_FIRST_USE[name]), name)
