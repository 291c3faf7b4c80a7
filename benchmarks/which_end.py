"""How often a stack that lacks its apex is taken upside down, or is refused."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import typer

from benchmarks import data
from benchmarks.tables import Row, print_table
from benchmarks.whole_shapes import acquire
from myofield import InputError, LabelMap, Phase, Study, read_study
from myofield.bundle.crop_space import RIGHT_VENTRICLE
from myofield.contours import extract_contours
from myofield.register.stack import orient_stack

MESA_SUBJECTS = range(7, 1991, 33)
MOST_MISSING = 3


def _rises_with_slices(stacks: list[LabelMap]) -> bool:
    """Whether the base is found towards the last slice."""
    contours = extract_contours(Study(tuple(Phase((stack,)) for stack in stacks)))
    septum = contours.tracing.septum
    up = orient_stack(contours, None, septum.bulk_mm if septum else None).up
    return bool(up @ stacks[0].voxel_to_patient[:3, 2] > 0)


def _outcomes(stacks: list[LabelMap], rises: bool) -> Iterator[str]:
    """With none of the apical slices missing, and then with one more each time."""
    drawn = np.any([(stack.labels > RIGHT_VENTRICLE).any(axis=(0, 1)) for stack in stacks], axis=0)
    from_apex = np.flatnonzero(drawn)[:: 1 if rises else -1]
    for missing in range(MOST_MISSING + 1):
        kept = ~np.isin(np.arange(len(drawn)), from_apex[:missing])
        try:
            cut = [LabelMap(stack.labels * kept, stack.voxel_to_patient) for stack in stacks]
            yield "right" if _rises_with_slices(cut) == rises else "upside down"
        except InputError:
            yield "refused"


def main() -> None:
    outcomes: dict[str, list[list[str]]] = {}
    for patient in data.acdc_diagnoses():
        both = [phase.label_maps[0] for phase in read_study(*data.acdc_files(patient)).phases]
        left = [LabelMap(s.labels * (s.labels > RIGHT_VENTRICLE), s.voxel_to_patient) for s in both]
        for name, stacks in (("ACDC", both), ("ACDC, left ventricle alone", left)):
            outcomes.setdefault(name, []).append(list(_outcomes(stacks, _rises_with_slices(both))))
    for subject in MESA_SUBJECTS:
        stacks = acquire(data.mesa_hearts(subject), np.random.default_rng(subject))
        outcomes.setdefault("MESA", []).append(list(_outcomes(stacks, True)))
    rows: dict[str, Row] = {}
    for name, found in outcomes.items():
        counts = enumerate(map(Counter, zip(*found, strict=True)))
        rows[f"{name}, of {len(found)}"] = {
            f"{missing}: {outcome}": count[outcome]
            for missing, count in counts
            for outcome in ("refused", "upside down")
        }
    print_table("Apical slices missing", rows)


if __name__ == "__main__":
    typer.run(main)
