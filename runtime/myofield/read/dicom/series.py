"""Account for an exam's series: which were used, and why the others were not."""

from collections import Counter
from collections.abc import Iterable

from pydicom import Dataset

from myofield.data.sources import Series
from myofield.read.dicom.instances import series_number

Fate = tuple[Dataset, str]
"""The instance of one frame or object, and why that was not used; empty if it was."""


def account(fates: Iterable[Fate]) -> tuple[tuple[Series, ...], list[str]]:
    """Each series in order of number, and a sentence on each that was used only in part."""
    reasons: dict[str, Counter[str]] = {}
    instances: dict[str, Dataset] = {}
    for dataset, reason in fates:
        instances[uid := str(dataset.SeriesInstanceUID)] = dataset
        reasons.setdefault(uid, Counter())[reason] += 1
    found, notes = [], []
    for uid in sorted(instances, key=lambda uid: (series_number(instances[uid]) or 0, uid)):
        number, description = series_number(instances[uid]), instances[uid].get("SeriesDescription")
        total = reasons[uid].total()
        used, left = reasons[uid].pop("", 0), reasons[uid].most_common()
        found.append(
            Series(uid, number, str(description or ""), bool(used), "" if used else left[0][0])
        )
        name = "a series with no number" if number is None else f"series {number}"
        notes += [
            f"Not used: {count} of the {total} images of {name} ({reason})."
            for reason, count in (left if used else ())
        ]
    return tuple(found), notes
