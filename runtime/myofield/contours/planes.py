"""Find the image planes that contour points were drawn on."""

from itertools import accumulate

import numpy as np

from myofield.arrays import Array, components, grown
from myofield.backends.interface import slices
from myofield.contours.tracing import Points, Source, Tracing
from myofield.data.study import Plane, PointKind, PointSet
from myofield.errors import InputError
from myofield.geometry.slices import PARALLEL_COSINE
from myofield.system.cancellation import checkpoint

WIDTH_RANGE_MM = (20, 250)
"""Of a ventricle's largest extent: below a newborn's, and above any dilated adult's."""
TOLERANCES_MM = (0.02, 0.3, 1.0, 2.0)
"""How far a point may lie from its plane. The first that explains the points is used."""
EXPLAINED_SHARE = 0.85
"""Of the points, that planes must hold. The rest may be outliers."""
SAMPLE, SEEDS = 2500, 120
"""Points that vote, and places where a plane is tried: ten to each slice of a usual stack."""
NEIGHBOURHOODS = (4, 8, 20, 60)
"""Points round each of those places, through which a plane is tried."""
LEAST_POINTS = 8
"""Of a plane. Fewer can share one by chance."""
MOST_PLANES = 200
"""Many times any exam's, and few enough that a search through noise ends quickly."""
MOST_PER_IMAGE = 400
"""Points of one plane in one phase: about one to a millimetre. More are thinned."""
GOLDEN_STEP = np.uint32(2**32 * (np.sqrt(5) - 1) / 2)
INDEX_ROOM = 4096
"""In a key to sort by: more than `SAMPLE`, and than the planes of two rounds of the search."""
CACHED_DISTANCES = 2**16
"""At once, so that they stay in a core's cache."""


def _evenly(count: int) -> Array:
    """Numbers from 0 to 2 ** 32 that share no period with the order of the points."""
    return np.arange(count, dtype=np.uint32) * GOLDEN_STEP


def _spread_over(count: int, wanted: int) -> Array:
    return np.arange(count) if count <= wanted else _evenly(wanted).astype(np.int64) * count >> 32


def _keyed(distances: Array, index: Array) -> Array:
    """Distances of float32 as integers that sort as their sizes do, and end in an `index`."""
    keys = distances.view(np.int32)
    keys &= 2**31 - INDEX_ROOM
    keys |= index
    return keys


def _planes_of(moments: Array) -> Array:
    """(..., 7): the least-squares planes of points whose sums of outer products are (..., 4, 4).

    Here a point is (x, y, z, 1). Its product with a plane's first four numbers is their distance,
    and the other three are the points' centroid.
    """
    centroids = moments[..., 3, :3] / moments[..., 3, 3:]
    scatter = moments[..., :3, :3] - moments[..., :3, 3:] * centroids[..., None, :]
    normals = np.linalg.eigh(scatter)[1][..., 0]
    return np.concatenate([normals, -np.vecdot(normals, centroids)[..., None], centroids], axis=-1)


def _as_planes(planes: Array) -> tuple[Plane, ...]:
    """Rows (S, 7) of `_planes_of`, with the largest component of each normal positive."""
    largest = planes[np.arange(len(planes)), np.abs(planes[:, :3]).argmax(axis=1), None]
    return tuple(map(Plane, planes[:, 4:], planes[:, :3] * np.sign(largest)))


def _with_ones(points: Array) -> Array:
    extended = np.ones((len(points), 4))
    extended[:, :3] = points
    return extended


def _sample(points: Array) -> Array:
    return points.take(_spread_over(len(points), SAMPLE), axis=0)


def _candidates(sample: Array) -> Array:
    """Planes (C, 7) through the neighbourhoods of some of the points (N, 4)."""
    places = sample[:, :3] - sample[0, :3]
    terms = np.column_stack([places, sample[:, 3], np.vecdot(places, places)]).astype(np.float32)
    seeds = terms[_spread_over(len(sample), SEEDS)][:, [0, 1, 2, 4, 3]]
    seeds[:, :3] *= -2
    keys = _keyed(seeds @ terms.T, np.arange(len(sample), dtype=np.int32))
    sizes = [size for size in NEIGHBOURHOODS if size <= len(sample)]
    # numpy sorts short rows many times faster than it partitions long ones.
    keys = np.hstack([np.sort(keys[:, run])[:, : sizes[-1]] for run in slices(len(sample), 500)])
    near = sample.take(np.sort(keys)[:, : sizes[-1]] & (INDEX_ROOM - 1), axis=0)
    rows = np.ascontiguousarray(near.mT)
    return _planes_of(np.concatenate([rows[..., :size] @ near[:, :size] for size in sizes]))


def _bits(masks: Array) -> Array:
    """Masks (..., N) as whole numbers, in which members are quick to count."""
    packed = np.packbits(masks, axis=-1)
    return grown(packed, *packed.shape[:-1], -(-packed.shape[-1] // 8) * 8).view(np.uint64)


def _planes_in(points: Array, tolerance_mm: float) -> Array:
    """Take planes (S, 7) greedily, fullest first, while they stand out from their surroundings."""
    sample = _with_ones(_sample(points))
    candidates, columns = _candidates(sample), np.ascontiguousarray(sample.T)
    near, places = np.empty((len(candidates), len(sample)), bool), columns.astype(np.float32)
    for run in slices(len(near), CACHED_DISTANCES // len(sample)):
        distances = candidates[run, :4].astype(np.float32) @ places
        np.less(np.abs(distances, out=distances), tolerance_mm, out=near[run])
    voters, free, planes = _bits(near).T.copy(), np.ones(len(sample), bool), []
    votes = np.bitwise_count(voters).sum(axis=0, dtype=np.int16)
    for _ in range(MOST_PLANES):
        checkpoint()
        if votes[best := votes.argmax()] < LEAST_POINTS:
            break
        members = near[best] & free
        for _ in range(4):
            if np.count_nonzero(members) >= 3:
                plane = _planes_of(columns * members @ sample)
            distances = np.abs(plane[:4] @ columns)
            before, members = members, free & (distances < tolerance_mm)
            if not (before ^ members).any():
                break
        taken, count = free & (distances < 2 * tolerance_mm), np.count_nonzero(members)
        if count < LEAST_POINTS or count < 3 * (np.count_nonzero(taken) - count):
            votes[best] = 0
            continue
        planes.append(plane)
        votes -= np.bitwise_count(voters & _bits(taken)[:, None]).sum(axis=0, dtype=np.int16)
        free &= ~taken
    return np.reshape(planes, (-1, 7))


def _nearest(points: Array, planes: Array, reach_mm: float) -> Array:
    """The index of the nearest of some planes (S, 7) to each point (N, 3); -1 if none is in reach.

    It is in single precision, which is good to a ten-thousandth of a millimetre.
    """
    planes, index = planes.astype(np.float32), np.arange(len(planes), dtype=np.int32)[:, None]
    keys = np.empty(len(points), np.int32)
    for run in slices(len(points), CACHED_DISTANCES // len(planes)):
        checkpoint()
        distances = planes[:, :3] @ components(points[run])
        distances += planes[:, 3:4]
        _keyed(distances, index).min(axis=0, out=keys[run])
    beyond = keys.view(np.float32) >= reach_mm
    keys &= INDEX_ROOM - 1
    keys[beyond] = -1
    return keys


def _search(points: Array, tolerance_mm: float) -> tuple[Array, Array]:
    """Planes, and the index of each point's plane or -1. Later rounds find the small contours."""
    planes = _planes_in(points, tolerance_mm)
    if not len(planes):
        return planes, np.full(len(points), -1)
    owner = _nearest(points, planes, 2 * tolerance_mm)
    while len(left := np.flatnonzero(owner < 0)) >= LEAST_POINTS and len(planes) < MOST_PLANES:
        found = _planes_in(points[left], tolerance_mm)
        # A few stray points always share some plane, but not one of the stack.
        found = found[(np.abs(found[:, :3] @ planes[:, :3].T) > PARALLEL_COSINE).any(axis=1)]
        if not len(found):
            break
        nearest = _nearest(points[left], found, 2 * tolerance_mm)
        owner[left] = nearest + len(planes) * (nearest >= 0)
        planes = np.vstack([planes, found])
    return planes, owner


def _find_planes(points: Array) -> tuple[Array, Array]:
    for tolerance_mm in TOLERANCES_MM:
        planes, owner = _search(points, tolerance_mm)
        if np.count_nonzero(owner >= 0) >= EXPLAINED_SHARE * len(owner):
            return planes, owner
    raise InputError("the points do not lie on image planes, as contours do")


def _named_planes(points: Array, slice_ids: Array) -> tuple[Array, Array]:
    names = np.unique(slice_ids[np.flatnonzero(np.diff(slice_ids, append=~slice_ids[-1]))])
    if len(names) > MOST_PLANES:
        raise InputError(f"the points name {len(names)} slices; the limit is {MOST_PLANES}")
    owner, planes = np.searchsorted(names, slice_ids), []
    in_order = _with_ones(points.take(np.argsort(owner.astype(np.uint8), kind="stable"), axis=0))
    for name, members in zip(
        names, np.split(in_order, np.bincount(owner).cumsum()[:-1]), strict=True
    ):
        planes.append(_planes_of(members.T @ members))
        if 2 * np.count_nonzero(np.abs(members @ planes[-1][:4]) > TOLERANCES_MM[-1]) > len(
            members
        ):
            raise InputError(f"the points of slice {name} do not lie on one plane")
    return np.array(planes), owner


def _check_units(points: Array) -> None:
    ordered = np.sort(np.ascontiguousarray(_sample(points).T))
    stray = round(0.02 * (ordered.shape[1] - 1))
    width_mm = (ordered[:, -1 - stray] - ordered[:, stray]).max()
    if not WIDTH_RANGE_MM[0] <= width_mm <= WIDTH_RANGE_MM[1]:
        raise InputError(
            f"the points span {width_mm:.3g} units, and a ventricle {WIDTH_RANGE_MM[0]} to "
            f"{WIDTH_RANGE_MM[1]} mm: coordinates must be in mm, not cm, m or pixels"
        )


def trace_points(sets: list[PointSet], *, alone: bool) -> Tracing:
    """Sort the points of every phase into planes that the phases share.

    Points that are `alone` in their study must span a ventricle. Others may be one small ring.
    """
    points = np.concatenate([s.points_mm for s in sets])
    if len(points) < LEAST_POINTS:
        raise InputError(f"the study has only {len(points)} contour points")
    if alone:
        _check_units(points)
    if all(s.slice_ids is not None for s in sets if len(s.points_mm)):
        ids = np.concatenate([s.slice_ids for s in sets if s.slice_ids is not None])
        planes, owner = _named_planes(points, ids)
    else:
        planes, owner = _find_planes(points)
    sizes = [len(s.points_mm) for s in sets]

    def column(name: str, default: np.generic) -> Array:
        """An optional field of the points that are kept."""
        given = [getattr(s, name) for s in sets]
        if all(values is None for values in given):
            return np.full(len(kept), default)
        parts = (np.full(n, default) if v is None else v for n, v in zip(sizes, given, strict=True))
        return np.concatenate(list(parts)).take(kept)

    # Each phase has an image for the points on no plane, and then one for each plane.
    image = np.repeat(np.arange(len(sets)) * (len(planes) + 1) + 1, sizes)
    image += owner
    checkpoint()
    limits = (np.minimum(MOST_PER_IMAGE / np.bincount(image).clip(1), 1) * (2**32 - 1)).astype("u4")
    chosen = _evenly(len(image)) <= limits.take(image)
    for start, s in zip(accumulate(sizes, initial=0), sets, strict=False):
        if s.kinds is not None:
            chosen[start : start + len(s.kinds)] |= s.kinds >= PointKind.MITRAL_VALVE.value
    kept = np.flatnonzero(chosen & (owner >= 0))
    found = Points(
        points.take(kept, axis=0),
        column("kinds", np.uint8(PointKind.UNLABELLED)),
        np.repeat(np.arange(len(sets)), np.diff(np.searchsorted(kept, np.cumsum([0, *sizes])))),
        owner.take(kept),
        column("weights", np.float32(1)),
    )
    return Tracing(found, _as_planes(planes), np.full((len(sets), len(planes)), Source.DRAWN))
