"""Generated slices for training, rendered once and kept on disk."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from myofield.bundle.crop_space import PIXEL_MM
from myofield_training.mr.generated import generated_slices
from myofield_training.processes import once
from myofield_training.segmenter.slices import Slices, joined, slices_of

HEARTS_PER_FILE = 25
"""Half a minute's work, which is all that a stopped run loses."""


def _render(file: Path, seed: int, hearts: range) -> None:
    torch.set_num_threads(1)
    scans = (generated_slices(seed, index, torch.device("cpu")) for index in hearts)
    images, labels, long_axis = (torch.cat(own).numpy() for own in zip(*scans, strict=True))
    slices = slices_of(images, labels, pixel_mm=PIXEL_MM, long_axis=long_axis)
    save_file(slices._asdict(), partial := file.with_suffix(".partial"))
    partial.replace(file)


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
    return joined(Slices(**load_file(file)) for file in files)
