"""Errors that a user can act on. Any other exception is a bug."""


class MyofieldError(Exception):
    """The message names the cause, on one line."""


class InputError(MyofieldError):
    """The study or an option cannot be used. INVALID_ARGUMENT over gRPC."""


class FitError(InputError):
    """No ventricle that the model knows explains the contours."""


class TopologyError(FitError):
    """The fitted wall is not one closed cup, or its motion folds."""


class BundleError(MyofieldError):
    """The bundle is missing, damaged or from a newer release."""


class BackendError(MyofieldError):
    """The backend cannot run here, or does not reproduce the bundle's vectors."""


class ServerError(MyofieldError):
    """The server could not be started or reached, or failed."""
