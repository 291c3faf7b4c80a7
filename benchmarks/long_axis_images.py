"""Outline the long-axis cines of the Sunnybrook patients that no training saw.

They have no labels and no geometry. So the segmenter's own search sets each picture upright, and
the outlines are judged by the runtime's checks and by eye.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib.figure import Figure

from benchmarks import data
from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, PIXEL_MM, SIDE, WALL
from myofield.segment.long_axis import LEAST_SOUND_SHARE
from myofield.segment.valves import Section, find_section
from myofield_training.segmenter import sunnybrook
from myofield_training.segmenter.self_labelling import find_upright, probabilities
from myofield_training.segmenter.training import load_segmenter, segmenter_folder
from myofield_training.segmenter.upright import pose_of, resampled

COLUMNS, ROWS = 12, 6
"""Of a sheet, which has ED and ES of each slice side by side."""

Tile = tuple[str, Array, Section]


def _draw(tiles: list[Tile], file: Path) -> None:
    figure = Figure(figsize=(1.6 * COLUMNS, 1.6 * ROWS))
    for index, (title, image, section) in enumerate(tiles):
        row, column = divmod(index, COLUMNS)
        axes = figure.add_axes((column / COLUMNS, 1 - (row + 1) / ROWS, 1 / COLUMNS, 1 / ROWS))
        axes.imshow(image, "gray", vmax=np.quantile(image[20:-20, 20:-20], 0.99))
        for mask in (section.ring.labels == CAVITY, section.ring.labels >= WALL):
            axes.contour(mask, [0.5], colors="lime" if section.is_sound else "red", linewidths=0.5)
        if section.hinges is not None:
            axes.plot(*section.hinges.T[::-1], "y.", markersize=4)
        axes.text(2, 8, title, color="cyan", fontsize=7)
        axes.set_axis_off()
    figure.savefig(file, dpi=100)


def main(
    segmenter: Annotated[str, typer.Option(help="default, free or a finished run.")] = "default",
    sheets: Annotated[Path | None, typer.Option(help="A folder for the pictures.")] = None,
) -> None:
    network, tiles, used = load_segmenter(segmenter_folder(segmenter)).network, [], []
    for patient, name, pictures in sunnybrook.cines(
        data.folder("sunnybrook-cohort"), held_out=True
    ):
        for index, cine in enumerate(pictures if name != "sax" else ()):
            if (pose := find_upright(network, cine[0])) is None:
                pose = pose_of(PIXEL_MM * np.array(cine.shape[1:]) / 2, np.array([1, 0]))
            images = np.array([resampled(own, PIXEL_MM, pose, SIDE, order=1) for own in cine])
            sections = list(map(find_section, probabilities(network, images)))
            used.append(np.mean([own.is_sound for own in sections]) >= LEAST_SOUND_SHARE)
            areas = [np.count_nonzero(own.ring.labels == CAVITY) for own in sections]
            es = int(np.argmin(np.convolve(areas[:13], np.ones(3), "valid"))) + 1
            title = f"{patient[6:8]} {name} {index}"
            tiles += [(title, images[phase], sections[phase]) for phase in (0, es)]
    print(f"{sum(used)} of {len(used)} slices pass the runtime's checks")
    for start in range(0, len(tiles) * bool(sheets), COLUMNS * ROWS):
        _draw(tiles[start : start + COLUMNS * ROWS], Path(sheets or "", f"long-axis-{start}.png"))


if __name__ == "__main__":
    typer.run(main)
