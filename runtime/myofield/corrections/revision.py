"""A study's tracing with its corrections and without its struck-out slices, and their record."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.contours import Contours
from myofield.contours.extraction import trace
from myofield.contours.tracing import Points, Source, Tracing
from myofield.corrections.carrying import carried
from myofield.corrections.changes import Changes, Place, find_changes
from myofield.corrections.replacing import RIGHT, Edits, empty_tracing, on_planes
from myofield.data.model import Correction, SliceStatus
from myofield.data.study import Plane, PointKind, Study
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO, EPI
from myofield.geometry.slices import LEAST_SLICES, same_plane
from myofield.observe.observations import Observations
from myofield.segment.segmentation import Segmentation

FOLLOWED_MM = 3.0
"""From a correction to the mesh, on average: about two pixels."""
_SURFACES = {PointKind.ENDOCARDIUM: ENDO, PointKind.EPICARDIUM: EPI}


@dataclass(frozen=True)
class Revision:
    """What was traced and segmented in a study, once the user's word is in it."""

    tracing: Tracing
    segmented: Segmentation
    edits: Edits | None = None
    struck_out: tuple[int, ...] = ()

    @property
    def corrections(self) -> tuple[Correction, ...]:
        """Each contour that was replaced or erased."""
        changes = self.edits.changes if self.edits else {}
        return tuple(
            Correction(int(plane), int(phase), structure.value, erased=not lines)
            for (plane, phase, structure), lines in changes.items()
        )

    def of_the_right(self, tracing: Tracing | None) -> Tracing | None:
        """The right ventricle's tracing, if any, with its corrections."""
        if not self.edits or all(place.structure != RIGHT for place in self.edits.changes):
            return tracing
        planes = self.tracing.planes
        tracing = on_planes(tracing or empty_tracing(len(self.tracing.source)), planes)
        # A plane that only the right ventricle's points lie on has no image, and no correction.
        points = tracing.points.where(tracing.points.plane < len(planes))
        tracing = self.edits.in_right(Tracing(points, planes, tracing.source[:, : len(planes)]))
        return tracing if len(tracing.points.plane) else None

    def not_followed(self, judged: Observations, distances_mm: Array) -> tuple[str, ...]:
        """A sentence on each image whose correction the left ventricle's fit stays far from.

        `judged` is the scene's sample of contour points, and `distances_mm` (N,) are theirs.
        """
        apart_mm = {}
        for plane, phase, structure in self.edits.changes if self.edits else ():
            on_it = (judged.rank == plane) & (judged.phase == phase)
            on_it &= judged.structure == _SURFACES.get(structure, -1)
            if on_it.any() and (mean_mm := np.abs(distances_mm[on_it]).mean()) > FOLLOWED_MM:
                apart_mm[plane, phase] = mean_mm
        return tuple(
            f"The mesh stays {mean_mm:.0f} mm from the correction of slice {plane} in phase "
            f"{phase}, which no smooth wall follows: correct its neighbours too."
            for (plane, phase), mean_mm in apart_mm.items()
        )

    def statuses(self, contours: Contours) -> tuple[SliceStatus, ...]:
        """Of each slice that, in the `contours` made of this, was not simply taken as it came."""
        source, corrections, found = contours.tracing.source, self.corrections, []
        for plane in range(0 if contours.tracing.volume_slices else source.shape[1]):
            corrected = sorted({entry.phase for entry in corrections if entry.slice == plane})
            unseen = np.flatnonzero(source[:, plane] == Source.UNSEEN).tolist()
            if plane in self.struck_out:
                found.append(SliceStatus(plane, (), (), tuple(range(len(source)))))
            elif unseen or corrected:
                found.append(SliceStatus(plane, tuple(unseen), tuple(corrected), ()))
        return tuple(found)


def _without(tracing: Tracing, struck_out: tuple[int, ...]) -> Tracing:
    if tracing.volume_slices:
        raise InputError("a slice can be struck out of a stack, but not out of a 3D volume")
    if max(struck_out) >= (count := len(tracing.planes)):
        raise InputError(
            f"slice {max(struck_out)} is struck out, but slices run from 0 to {count - 1}"
        )
    kept = ~np.isin(np.arange(count), struck_out)
    points = tracing.points.where(kept[tracing.points.plane])
    return replace(tracing, points=points, source=np.where(kept, tracing.source, Source.UNSEEN))


def _notes(changes: Changes, struck_out: tuple[int, ...]) -> list[str]:
    """A sentence for each structure that was corrected or erased, and one on the slices."""
    places: dict[tuple[str, str], list[Place]] = {}
    for place, lines in changes.items():
        name = place.structure.name.lower().replace("_", " ")
        places.setdefault((name, "corrected" if lines else "erased"), []).append(place)

    def listed(noun: str, numbers: set[int]) -> str:
        ordered = np.array(sorted(numbers))
        runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
        words = (f"{r[0]} to {r[-1]}" if len(r) > 2 else ", ".join(map(str, r)) for r in runs)
        return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(words)}"

    notes = [
        f"The {name} was {verb} on {listed('slice', {place.plane for place in where})}, in "
        f"{listed('phase', {place.phase for place in where})}."
        for (name, verb), where in places.items()
    ]
    return notes + [f"Struck out: {listed('slice', set(struck_out))}."] * bool(struck_out)


def _revised_segmentation(
    segmented: Segmentation, changes: Changes, struck_out: tuple[int, ...], planes: list[Plane]
) -> Segmentation:
    """With the long-axis views and the notes brought up to date."""
    fates = {plane: "" for plane, _, _ in changes} | dict.fromkeys(struck_out, "it was struck out")
    views = list(segmented.long_axis_views)
    for index, view in enumerate(views):
        for plane, reason in fates.items():
            if same_plane(planes[plane], Plane(view.origin_mm, view.normal)):
                views[index] = replace(view, used=not reason, reason=reason)
    notes = (*segmented.notes, *_notes(changes, struck_out))
    return replace(segmented, long_axis_views=tuple(views), notes=notes)


def _right_points(
    backend: Backend, study: Study, segmented: Segmentation, planes: tuple[Plane, ...]
) -> list[Points]:
    """Ours of the right ventricle, if there are corrections without checksums to compare."""
    lines = (line for line in study.corrections if line.structure == RIGHT and not line.checksum)
    if any(lines) and segmented.planes:
        from myofield.right.tracing import trace_right  # scipy is slow to import

        with suppress(InputError):  # its own stage gives the reason
            if traced := trace_right(backend, study, segmented, None, segmented.planes[0]):
                points = on_planes(traced, planes).points
                return [replace(points, kinds=np.full(len(points.kinds), RIGHT.value))]
    return []


def _check_enough_alone(changes: Changes, segmented: Segmentation) -> None:
    """Raise unless the corrections can stand in for images that could not be segmented."""
    rings = [place.phase for place in changes if place.structure == PointKind.ENDOCARDIUM]
    counts = np.unique(rings, return_counts=True)[1]
    if len(counts) < 2 or counts.min() < LEAST_SLICES:
        raise InputError(f"the corrections are too few to stand alone. {segmented.notes[0][:-1]}")


def revise(
    backend: Backend, study: Study, segmented: Segmentation, *, right_ventricle: bool
) -> Revision:
    """Trace a study and what was `segmented` in it, with its corrections and struck-out slices.

    Those of the `right_ventricle` count only if it is to be fitted. Raises `InputError` for a
    correction or a slice that is not of this study.
    """
    drawn = any(phase.label_maps or phase.points for phase in study.phases)
    alone = bool(study.corrections) and not drawn and not segmented.outlines
    tracing = empty_tracing(len(study.phases)) if alone else trace(backend, study, segmented)
    if not study.corrections and not study.struck_out:
        return Revision(tracing, segmented)
    planes, struck_out = list(tracing.planes), tuple(sorted(set(map(int, study.struck_out))))
    ours = Points.joined(
        [tracing.points, *_right_points(backend, study, segmented, tracing.planes)]
    )
    changes, given = find_changes(study, ours, planes, len(segmented.planes))
    changes = {p: lines for p, lines in changes.items() if right_ventricle or p.structure != RIGHT}
    if alone:
        _check_enough_alone(changes, segmented)
    source = np.pad(tracing.source, ((0, 0), (0, len(planes) - len(tracing.planes))))
    tracing = replace(tracing, planes=tuple(planes), source=source)
    elsewhere = carried(study, changes, tracing.points, len(planes), len(segmented.planes))
    tracing = (edits := Edits(changes, given, elsewhere)).in_left(tracing)
    return Revision(
        _without(tracing, struck_out) if struck_out else tracing,
        _revised_segmentation(segmented, changes, struck_out, planes),
        edits,
        struck_out,
    )
