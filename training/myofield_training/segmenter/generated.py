"""Generated slices for training, rendered once and kept on disk."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy import ndimage, special
from torch import Tensor

from myofield.bundle.crop_space import CLASSES, PIXEL_MM, WALL
from myofield_training.mr.generated import generated_slices
from myofield_training.processes import once
from myofield_training.segmenter.slices import Slices, joined, slices_of

HEARTS_PER_FILE = 25
"""Half a minute's work, which is all that a stopped run loses."""
WALL_INSET_MM = 0.5
"""Experts leave the dark line and the blurred edge out of the wall. Chosen on validation data."""


def _render(file: Path, seed: int, hearts: range) -> None:
    torch.set_num_threads(1)
    scans = (generated_slices(seed, index, torch.device("cpu")) for index in hearts)
    images, labels, long_axis = (torch.cat(own).numpy() for own in zip(*scans, strict=True))
    slices = slices_of(images, labels, pixel_mm=PIXEL_MM, long_axis=long_axis)
    save_file(slices._asdict(), partial := file.with_suffix(".partial"))
    partial.replace(file)


def _as_drawn(labels: Tensor) -> Tensor:
    """Labels (N, side, side) whose wall is thinner on both sides, by `WALL_INSET_MM`."""
    # A blur of one pixel turns the distance from an edge into a share, by the normal curve.
    masks = (labels.numpy()[..., None] == CLASSES).astype(np.float32)
    shares = ndimage.gaussian_filter(masks, 1, radius=2, axes=(1, 2))
    shares[..., WALL] -= 2 * special.ndtr(WALL_INSET_MM / PIXEL_MM) - 1
    return torch.from_numpy(shares.argmax(axis=-1).astype(np.uint8))


def rendered_slices(folder: Path, seed: int, hearts: int) -> Slices:
    """The slices of this many generated hearts. Those that `folder` lacks are rendered into it."""
    shares = [range(hearts)[at : at + HEARTS_PER_FILE] for at in range(0, hearts, HEARTS_PER_FILE)]
    files = {folder / f"{seed}-{own.start}-{own.stop}.safetensors": own for own in shares}

    def render() -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor(os.cpu_count(), get_context("spawn")) as pool:
            missing = [file for file in files if not file.exists()]
            for job in [pool.submit(_render, file, seed, files[file]) for file in missing]:
                job.result()

    once(render)
    parts = (Slices(**load_file(file)) for file in files)
    return joined(own._replace(labels=_as_drawn(own.labels)) for own in parts)
