"""How often the 90 % intervals hold the truth, on shapes that did not calibrate them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import typer

from benchmarks import beat, data
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from benchmarks.whole_shapes import acquire
from myofield import InputError, Phase, Reconstructor, Report, Study
from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY
from myofield.measure.volumes import DENSITY_G_PER_ML
from myofield_training.slicing import Heart, heart_of

MESA_SUBJECTS = range(0, 1991, 25)
"""The calibration used others."""
NAMES = ("EDV", "ESV", "EF", "mass")
Case = tuple[Study, Sequence[float]]


def true_numbers(hearts: Sequence[Heart]) -> list[float]:
    cavity_ml = [abs(heart.cavity.volume) / 1000 for heart in hearts]
    mass_g = DENSITY_G_PER_ML * hearts[int(np.argmax(cavity_ml))].wall.volume / 1000
    return [max(cavity_ml), min(cavity_ml), 100 * (1 - min(cavity_ml) / max(cavity_ml)), mass_g]


def coverage(report: Report, truth: Sequence[float]) -> Row:
    intervals = dict(zip(NAMES, vars(report.intervals).values(), strict=True))
    pairs = (
        (name, ends, true) for (name, ends), true in zip(intervals.items(), truth, strict=True)
    )
    held: Row = {f"{n}, %": 100 * (ends[0] <= true <= ends[1]) for n, ends, true in pairs if ends}
    widths = {"EDV's width, ml": intervals["EDV"], "EF's width, points": intervals["EF"]}
    return held | {name: ends[1] - ends[0] for name, ends in widths.items() if ends}


def _sliced(cases: Iterable[Sequence[Heart]]) -> list[Case]:
    stacks = ((own, acquire(own, np.random.default_rng(seed))) for seed, own in enumerate(cases))
    return [(Study(tuple(Phase((s,)) for s in maps)), true_numbers(own)) for own, maps in stacks]


def _thinned(case: Case, kept: Callable[[Array], Array]) -> Case:
    """As single slices, of which only those that `kept` picks of all were acquired."""
    study, truth = case
    first = study.phases[0].label_maps[0]
    chosen = kept(np.flatnonzero((first.labels == CAVITY).any(axis=(0, 1))))
    phases = []
    for (view,) in (phase.label_maps for phase in study.phases):
        matrices = (
            view.voxel_to_patient + np.outer(k * view.voxel_to_patient[:, 2], [0, 0, 0, 1])
            for k in chosen
        )
        maps = (
            replace(view, labels=view.labels[..., k, None], voxel_to_patient=matrix)
            for k, matrix in zip(chosen, matrices, strict=True)
        )
        phases.append(Phase(tuple(maps)))
    return Study(tuple(phases)), truth


def _without_base(case: Case, *, acquired: bool) -> Case:
    """Less the two most basal slices of ED, which are either left empty or were not acquired."""
    study, truth = case
    views = [phase.label_maps[0] for phase in study.phases]
    end = np.flatnonzero(views[0].labels.any(axis=(0, 1)))[-2]
    kept = np.arange(views[0].labels.shape[2]) < end
    cut = (replace(v, labels=v.labels * kept if acquired else v.labels[..., kept]) for v in views)
    return Study(tuple(Phase((view,)) for view in cut)), truth


def score(engine: Reconstructor, cases: Iterable[Case]) -> Row:
    rows: list[Row] = []
    for study, truth in cases:
        try:
            rows.append(coverage(engine.reconstruct(study).report, truth) | {"refused": 0})
        except InputError:
            rows.append({"refused": 1})
    return mean_row(rows)


def main(bundle: BundleOption = None) -> None:
    engine = Reconstructor(bundle=bundle)
    mesa = _sliced(map(data.mesa_hearts, MESA_SUBJECTS))
    beats = [(s, list(map(heart_of, walls))) for walls, s in beat.generated_studies(40)]
    sets: dict[str, list[Case]] = {
        "MESA, ED and ES": mesa,
        "the same, every second slice": [
            _thinned(case, lambda drawn, i=i: np.arange(i % 2, drawn[-1] + 2, 2))  # type: ignore[misc]
            for i, case in enumerate(mesa)
        ],
        "the same, two apical slices not acquired": [
            _thinned(case, lambda drawn: np.arange(drawn[2], drawn[-1] + 2)) for case in mesa
        ],
        "the same, two basal slices not acquired": [_without_base(c, acquired=False) for c in mesa],
        "the same, two basal slices not drawn": [_without_base(c, acquired=True) for c in mesa],
        "Rodero's ventricles, ED": _sliced([heart] for heart in data.rodero_ventricles()),
        "generated, 25 phases": [(study, true_numbers(hearts)) for study, hearts in beats],
        "generated, ED and ES": _sliced(
            [hearts[0], min(hearts, key=lambda heart: heart.cavity.volume)] for _, hearts in beats
        ),
    }
    table = {name: score(engine, cases) for name, cases in sets.items()}
    print_table("Truth within the interval", table)


if __name__ == "__main__":
    typer.run(main)
