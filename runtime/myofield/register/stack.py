"""Which way up the short-axis stack is, and where the ventricle's axis runs through it."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.study import Plane, PointKind
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO, EPI

USUAL_SHIFT_MM = 2.0
"""The spread of a slice's place between breath-holds, along either axis."""
OFF_AXIS_SHARE = 0.3
"""Of the widest radius: about 10 mm, which is five times a usual shift."""
BULK_VOTE = 0.1
"""The epicardium widens towards the base at ED. The right ventricle's bulk lies that way too, and
usually two or three times as far, so it gets about a quarter as much say."""
LEAST_LEAD = 0.04
"""Of the rings' spread along the axis, by which those votes must favour one end. A usual ventricle
gives 0.2, and few under 0.1. One that lacks three apical slices may give 0.04 either way."""
TIP_SHARE = 0.85
"""Of the ring at the other end. A last ring that is narrower confirms a weaker vote."""
CAP_REACH = 0.4
"""Of the widest radius, from the rings' middle. A scrap of the basal wall lies further out."""
POCKET_SHARE = 0.65
"""Of the widest cavity's radius. The base's own ring is wider than this."""


@dataclass(frozen=True)
class Stack:
    """Positions are complex, in the axes that the stack's planes share."""

    up: Array
    """(3,), the planes' normal, towards the base."""
    height_mm: Array
    """(S,), of each plane along `up`."""
    order: Array
    """The planes of the stack that hold contours, from apex to base."""
    spacing_mm: float
    axis: Array
    """(S,), where the long axis crosses each plane."""
    shifts: Array
    """(S,), what moves each plane's rings onto that axis."""
    across: complex
    """A unit direction in the planes that turns with the heart, whatever the patient's frame."""
    ringed: Array
    """(T, S), whether a plane of the stack has a whole ring of the cavity's endocardium."""


def _widest_outline(contours: Contours, whole: Array) -> tuple[Array, Array]:
    """The epicardium's radii (N,) in the fullest phase, and their planes' offsets.

    The cavity misleads where the wall is thin or does not contract, so it only stands in.
    """
    surface = EPI if whole[..., EPI].sum(axis=1).max() > 2 else ENDO
    phase = np.square(contours.rings.radius_mm * whole)[..., surface].sum(axis=1).argmax()
    _, closed, centre, radii_mm = (own[phase, :, surface] for own in vars(contours.rings).values())
    rings = whole[phase, :, surface]
    # A lone outline near the axis is the apex.
    near = np.abs(centre - centre[rings].mean()) < CAP_REACH * radii_mm[rings].max()
    counted = rings | (closed & near & contours.short_axis)
    return radii_mm[counted], contours.offsets_mm[counted]


def _base_direction(contours: Contours, base_plane: Plane | None, bulk_mm: Array | None) -> float:
    """1 if the base lies along the stack's normal, and -1 if against it."""
    rings, loose = contours.rings, contours.loose
    # A closed cavity marks a true ring; a lone outline may be the apex or a scrap of the base.
    whole = (rings.closed & rings.closed[..., ENDO, None]) * contours.short_axis[:, None]
    valve_mm = loose.points_mm[loose.kinds == PointKind.MITRAL_VALVE]
    if base_plane or len(valve_mm):
        centre = (whole * rings.centre).sum() / whole.sum()
        inside_mm = contours.to_patient(np.array(centre), contours.short_axis.argmax())
        inside_mm += (
            (whole * contours.offsets_mm[:, None]).sum() / whole.sum()
            - inside_mm @ contours.stack_normal
        ) * contours.stack_normal
        normal = base_plane.normal if base_plane else contours.stack_normal
        if abs(normal @ contours.stack_normal) < 0.7:
            raise InputError("the stated base plane is more than 45 degrees from the short axis")
        base_mm = base_plane.origin_mm if base_plane else valve_mm.mean(axis=0)
        return 1 if ((base_mm - inside_mm) @ normal) * (normal @ contours.stack_normal) > 0 else -1
    radii_mm, offsets = _widest_outline(contours, whole)
    middle_mm, spread_mm = offsets.mean(), offsets.std()
    lead = np.average(offsets, weights=radii_mm) - middle_mm
    if bulk_mm is not None:
        beyond_mm = bulk_mm @ contours.stack_normal - middle_mm
        lead += BULK_VOTE * min(spread_mm, max(-spread_mm, beyond_mm))
    tapers = radii_mm[(lead * offsets).argmin()] < TIP_SHARE * radii_mm[(lead * offsets).argmax()]
    if abs(lead) <= LEAST_LEAD * spread_mm and not tapers:
        raise InputError(
            "the contours do not narrow towards an apex, so either end may be the base: add any "
            "apical slices that are missing, or state the base plane"
        )
    return 1 if lead > 0 else -1


def _robust_line(heights: Array, centres: Array, weights: Array) -> Array:
    """Complex (intercept, slope), barely moved by a slice from a bad breath-hold."""
    powers, trust = np.stack([heights**0, heights, heights**2, centres, heights * centres]), weights
    for _ in range(8):
        total, first, second, level, lean = (powers @ trust).tolist()
        slope = (lean - first * level / total) / (second + 1e-6 - first**2 / total)
        intercept = (level - slope * first) / total
        trust = weights / np.hypot(USUAL_SHIFT_MM, np.abs(intercept + slope * heights - centres))
    return np.array([intercept, slope])


def _axis(contours: Contours, height_mm: Array, ringed: Array) -> tuple[Array, Array]:
    """Where the line through the rings' centres crosses each plane (S,), and the shifts onto it."""
    rings = contours.rings
    below_base = height_mm <= np.where(ringed, height_mm, -np.inf).max(axis=1, keepdims=True)
    votes = rings.closed * (below_base & contours.short_axis)[..., None] * rings.radius_mm
    seen = votes.sum(axis=(0, 2))
    centres = (votes * rings.centre).sum(axis=(0, 2)) / np.maximum(seen, 1e-9)
    heights_mm = height_mm - height_mm[seen > 0].mean()
    intercept, slope = _robust_line(heights_mm, centres, np.sqrt(seen))
    axis = intercept + slope * heights_mm
    return axis, np.where(seen > 0, axis - centres, 0)


def _pockets(contours: Contours, height_mm: Array, axis: Array) -> Array:
    """(T, S): basal outlines that are not concentric with the ventricle, nor a ring of its size.

    A slice through the valves cuts such pockets and curls. A shifted slice keeps its whole ring.
    """
    rings = contours.rings
    radii_mm = rings.radius_mm * rings.closed * contours.short_axis[:, None]
    basal = height_mm > height_mm[radii_mm[..., ENDO].argmax(axis=1), None]
    off_axis = np.abs(rings.centre[..., ENDO] - axis)
    whole = radii_mm[..., ENDO] > POCKET_SHARE * radii_mm[..., ENDO].max(axis=1, keepdims=True)
    return basal & ~whole & (off_axis > OFF_AXIS_SHARE * radii_mm.max(axis=(1, 2))[:, None])


def orient_stack(contours: Contours, base_plane: Plane | None, bulk_mm: Array | None) -> Stack:
    """Find the base's end of the stack, and a straight axis through its rings.

    `bulk_mm` is as in `Septum`, if the right ventricle was seen.
    """
    rings = contours.rings
    direction = _base_direction(contours, base_plane, bulk_mm)
    height_mm = direction * contours.offsets_mm
    used = np.flatnonzero(contours.short_axis & rings.drawn.any(axis=(0, 2)))
    order = used[np.argsort(height_mm[used])]

    closed = rings.closed[..., ENDO] & contours.short_axis
    rough_axis, _ = _axis(contours, height_mm, closed)
    ringed = closed & ~_pockets(contours, height_mm, rough_axis)
    axis, shifts = _axis(contours, height_mm, ringed)

    both = ringed & rings.closed[..., EPI]
    lopsided = (both * (rings.centre[..., ENDO] - rings.centre[..., EPI])).sum()
    return Stack(
        up=direction * contours.stack_normal,
        height_mm=height_mm,
        order=order,
        spacing_mm=float(np.quantile(np.diff(height_mm[order]), 0.5, method="lower")),
        axis=axis,
        shifts=shifts * (not contours.tracing.volume_slices),
        across=lopsided / abs(lopsided) if abs(lopsided) > 1e-6 else 1,
        ringed=ringed,
    )
