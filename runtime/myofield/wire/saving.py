"""A fitted model as a file: the `HeartModel` message."""

import os
from pathlib import Path

from myofield.data.model import HeartModel
from myofield.errors import InputError
from myofield.system.folders import replacing_file

MODEL_FILE = "model.pb"
MOST_MODEL_BYTES = 2**24


def save_model(model: HeartModel, file: str | os.PathLike[str]) -> None:
    """Write a model to a file, whole or not at all. Raises `OSError` if that cannot be written."""
    from myofield.wire import messages  # protobuf is slow to import

    with replacing_file(Path(file)) as draft:
        draft.write_bytes(
            messages.fill_fields(messages.pb.HeartModel(), vars(model)).SerializeToString()
        )


def load_model(path: str | os.PathLike[str]) -> HeartModel:
    """Read a model that this or any earlier release saved.

    Args:
        path: Its file, or the folder of a reconstruction.

    Raises:
        InputError: There is no such file, or it is damaged or from a newer release.
    """
    from myofield.wire import messages

    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    if not file.is_file() or file.stat().st_size > MOST_MODEL_BYTES:
        raise InputError(f"{file} is not a saved model")
    try:
        return messages.read(messages.parsed(messages.pb.HeartModel, file.read_bytes()))
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
