"""A safetensors file that says what it holds: its format, its configuration and its data."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from myofield.errors import InputError
from myofield_training.processes import once


def save_weights(
    path: Path,
    tensors: dict[str, Tensor],
    version: int,
    config: BaseModel,
    training_data: dict[str, str],
) -> None:
    about = {
        "format_version": version,
        "config": config.model_dump(),
        "training_data": training_data,
    }
    tensors = {name: value.contiguous() for name, value in tensors.items()}
    once(lambda: save_file(tensors, path, {"myofield": json.dumps(about)}))


def load_weights(path: Path, version: int, what: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and the `config` and `training_data`, of a file no newer than `version`."""
    try:
        with safe_open(path, "pt") as file:
            about = json.loads(file.metadata()["myofield"])
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path.parent} holds no {what}: {error}") from error
    if about["format_version"] > version:
        raise InputError(f"the {what} in {path.parent} is from a newer release of myofield")
    return load_file(path), about
