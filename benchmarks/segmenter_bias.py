"""The error that all of one patient's contours share, on Sunnybrook's expert labels.

The segmenter never saw them. `myofield.observe.accuracy` takes its biases from this table.
"""

import zipfile
from collections import defaultdict

import numpy as np
import typer

from benchmarks import data
from benchmarks.tables import BundleOption, print_table
from myofield import Reconstructor
from myofield.bundle.crop_space import CAVITY, PIXEL_MM
from myofield.geometry.slices import Slice
from myofield.segment.crops import Crop, classify
from myofield.segment.rings import find_ring

MASK_EXCESS_PIXELS = 0.55
"""By which this copy's masks are too large in radius."""


def main(bundle: BundleOption = None) -> None:
    backend, pixel_mm = Reconstructor(bundle=bundle).backend, data.COHORT_GRID[0, 0]
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with zipfile.ZipFile(data.folder("sunnybrook-cohort/labelled.zip")) as archive:
        names = set(archive.namelist())
        for stem in sorted(name[:-9] for name in names if name.endswith("_endo.png")):
            cavity = data.picture(archive, f"{stem}_endo.png") > 0
            image = Slice(data.picture(archive, f"{stem}.png"), data.COHORT_GRID)
            crop = Crop(image, np.eye(3)[:2], pixel_mm * np.argwhere(cavity).mean(axis=0))
            (ring,) = classify(backend, [crop], find_ring)
            pairs = {"endocardium at ES": (ring.labels == CAVITY, cavity)}
            if f"{stem}_epi.png" in names:
                outer = data.picture(archive, f"{stem}_epi.png") > 0
                pairs = {
                    "endocardium at ED": (ring.labels == CAVITY, cavity),
                    "epicardium at ED": (ring.labels > 0, outer),
                }
            for name, (ours, theirs) in pairs.items():
                drawn_mm = pixel_mm * (np.sqrt(theirs.sum() / np.pi) - MASK_EXCESS_PIXELS)
                found_mm = PIXEL_MM * np.sqrt(ours.sum() / np.pi)
                errors[name][stem.split("/")[0]].append(found_mm - drawn_mm)
    medians = {name: {p: np.median(e) for p, e in own.items()} for name, own in errors.items()}
    ed, es = medians["endocardium at ED"], medians["endocardium at ES"]
    outer = medians["epicardium at ED"]
    medians["endocardium, ES less ED"] = {p: es[p] - ed[p] for p in ed if p in es}
    medians["thickness at ED"] = {p: outer[p] - ed[p] for p in ed}
    rows = {
        name: {
            "mean, mm": np.mean(values := list(own.values())),
            "root mean square, mm": np.sqrt(np.mean(np.square(values))),
        }
        for name, own in medians.items()
    }
    print_table(f"Error in radius, {len(ed)} patients", rows)


if __name__ == "__main__":
    typer.run(main)
