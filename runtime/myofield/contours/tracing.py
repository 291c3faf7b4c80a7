"""Points that have been sorted into image planes: what label maps and point sets have in common."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.data.study import Plane
from myofield.geometry.slices import same_plane

NO_PLANE = -1
"""The plane of a point that lies on none."""


class Source(IntEnum):
    """Who looked at one plane in one phase. A later one overrules an earlier."""

    UNSEEN = 0
    CINE_SEGMENTER = 1
    CT_SEGMENTER = 2
    DRAWN = 3
    CORRECTED = 4


class Septum(NamedTuple):
    point_mm: Array
    """(3,), beyond its middle."""
    lean: float
    """How far the right ventricle's bulk lies anticlockwise of that about the first plane's normal,
    as a share of its arc. In a patient the bulk lies towards the diaphragm."""
    label: int
    """Of the right ventricle's cavity."""
    bulk_mm: Array
    """(3,), within the left ventricle, at the height of that cavity's centroid."""


@dataclass(frozen=True)
class Points:
    """N points of all phases."""

    points_mm: Array
    """(N, 3)"""
    kinds: Array
    """(N,) of `PointKind`."""
    phase: Array
    plane: Array
    """(N,), an index into the tracing's planes, or `NO_PLANE`."""
    weight: Array
    """(N,), 1 for a point of the usual accuracy."""

    def where(self, kept: Array) -> "Points":
        """Those that a mask (N,) keeps."""
        index = np.flatnonzero(kept)
        return Points(*(values.take(index, axis=0) for values in vars(self).values()))

    @staticmethod
    def joined(parts: "list[Points]") -> "Points":
        return Points(*(np.concatenate([vars(p)[f.name] for p in parts]) for f in fields(Points)))


@dataclass(frozen=True)
class Tracing:
    """The points of T phases on S planes."""

    points: Points
    planes: tuple[Plane, ...]
    source: Array
    """(T, S) of `Source`. A plane that was seen and has no points is known to be empty."""
    volume_slices: tuple[Plane, ...] = ()
    """The input's own slices, if it was a 3D volume that was cut afresh along the heart's axis."""
    septum: Septum | None = None


def plane_index(planes: list[Plane], new: Plane) -> int:
    """The index of `new` in `planes`, to which it is added if it is not there."""
    for index, plane in enumerate(planes):
        if same_plane(plane, new):
            return index
    planes.append(new)
    return len(planes) - 1


def overlaid(under: Tracing, over: Tracing) -> Tracing:
    """Join two tracings. Where `over` has points on a plane in a phase, they replace the others."""
    planes = list(under.planes)
    index = np.array([plane_index(planes, plane) for plane in over.planes])
    added = replace(over.points, plane=index[over.points.plane])
    replaced = np.zeros((len(under.source), len(planes)), bool)
    replaced[added.phase, added.plane] = True
    source = np.pad(under.source, ((0, 0), (0, len(planes) - len(under.planes))))
    kept = under.points.where(~replaced[under.points.phase, under.points.plane])
    return replace(
        under,
        points=Points.joined([kept, added]),
        planes=tuple(planes),
        source=np.where(replaced, Source.DRAWN, source),
    )
