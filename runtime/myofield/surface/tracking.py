"""Carry points from ED to other phases, by inverting the motion network."""

from myofield.arrays import Array, lengths, namespace
from myofield.backends.interface import Backend
from myofield.errors import TopologyError

# Lengths are in ED-space units, of about 45 mm.
GUIDE_CELL = 0.25
GUIDE_REACH = 0.09
LONGEST_STEP = 0.12
TOLERANCE = 0.004
"""Of the error before the last correction, which leaves about a tenth of it."""
APPROACH = (0.4, 0.7, 1.0, 1.0)
"""Shares of the motion. Newton's method finds a closing cavity only by following it in."""
MOST_REFINEMENTS = 30
GUIDE_TOLERANCE = 0.02


def _inverse(matrices: Array) -> tuple[Array, Array]:
    """Inverses and determinants of (..., 3, 3). A batched library call is far slower at this size."""
    xp = namespace(matrices)
    m = [[matrices[..., i % 3, j % 3] for j in range(5)] for i in range(5)]
    cofactors = [
        m[i + 1][j + 1] * m[i + 2][j + 2] - m[i + 1][j + 2] * m[i + 2][j + 1]
        for j in range(3)
        for i in range(3)
    ]
    determinant = m[0][0] * cofactors[0] + m[1][0] * cofactors[1] + m[2][0] * cofactors[2]
    inverse = xp.stack(cofactors, axis=-1) / xp.clip(determinant, 0.05, None)[..., None]
    return xp.reshape(inverse, matrices.shape), determinant


def _times(matrices: Array, vectors: Array) -> Array:
    rows = [sum(matrices[..., i, j] * vectors[..., j] for j in range(3)) for i in range(3)]
    return namespace(vectors).stack(rows, axis=-1)


def _newton(
    backend: Backend,
    points: Array,
    ed_points: Array,
    codes: Array,
    tau: Array,
    longest: float = LONGEST_STEP,
) -> tuple[Array, Array, Array]:
    """One step for points (T, P, 3): the new points, the inverse Jacobians and the old errors."""
    xp = backend.xp
    reached, jacobian = backend.run_in_batches(
        "motion_gradient", points=points, motion_codes=codes, tau=tau
    )
    inverse, determinant = _inverse(jacobian)
    step = _times(inverse, ed_points - reached)
    step = step / xp.clip(lengths(step) / longest, 1.0, None)[..., None]
    # A root at which the motion turns space inside out is not the tissue's.
    return (
        points + step,
        inverse,
        lengths(ed_points - reached) + xp.astype(determinant <= 0, xp.float32),
    )


def _refined(
    backend: Backend,
    points: Array,
    errors: Array,
    ed_points: Array,
    codes: Array,
    tau: Array,
    tolerance: float,
) -> Array:
    """Newton's method on just those points (T, P, 3) whose `errors` are too large."""
    xp = backend.xp
    phases, count, _ = points.shape
    for attempt in range(MOST_REFINEMENTS):
        wrong = ~(errors < tolerance)
        most = int(xp.max(xp.count_nonzero(wrong, axis=1)))
        if not most:
            return points
        chosen = xp.argsort(xp.astype(~wrong, xp.uint8), axis=1, stable=True)[:, :most]
        first = xp.arange(phases)[:, None]
        taken = xp.take(
            xp.reshape(points, (-1, 3)), xp.reshape(chosen + first * count, (-1,)), axis=0
        )
        goals = xp.take(ed_points, xp.reshape(chosen, (-1,)), axis=0)
        taken, goals = (xp.reshape(a, (phases, most, 3)) for a in (taken, goals))
        # Ever shorter steps settle a point that would leap to and fro over its root.
        better, _, left = _newton(backend, taken, goals, codes, tau, LONGEST_STEP * 0.88**attempt)
        rank = (
            xp.clip(xp.cumulative_sum(xp.astype(wrong, xp.int64), axis=1) - 1, 0, None)
            + first * most
        )
        updates = xp.reshape(xp.concat([better, left[..., None]], axis=-1), (-1, 4))
        updates = xp.reshape(xp.take(updates, xp.reshape(rank, (-1,)), axis=0), (phases, count, 4))
        points, errors = (
            xp.where(wrong[..., None], updates[..., :3], points),
            xp.where(wrong, updates[..., 3], errors),
        )
    raise TopologyError("the best fit's motion folds the wall over itself")


def _guides(ed_points: Array) -> Array:
    """One of the points (V, 3) from each cell of a coarse grid."""
    xp = namespace(ed_points)
    cell = xp.astype(xp.floor(ed_points / GUIDE_CELL), xp.int64) + 64
    return xp.take(
        ed_points, xp.unique_all((cell[:, 0] * 128 + cell[:, 1]) * 128 + cell[:, 2]).indices, axis=0
    )


def carry(backend: Backend, ed_points: Array, codes: Array, tau: Array) -> Array:
    """The points (T, V, 3) that Eq. 1 takes to `ed_points` (V, 3), for codes (T, Km) at tau (T,).

    A few guide points are solved for in full. Their local linear maps, blended, give every other
    point a close start and an inverse Jacobian, so that most need only the forward graph.
    """
    xp, phases = backend.xp, codes.shape[0]
    guides = _guides(ed_points)
    moved = xp.broadcast_to(guides, (phases, *guides.shape)) + 0
    for share in APPROACH:
        moved, _, errors = _newton(backend, moved, guides, share * codes, tau)
    moved = _refined(backend, moved, errors, guides, codes, tau, GUIDE_TOLERANCE)
    moved, inverse, _ = _newton(backend, moved, guides, codes, tau)

    closeness = (2 * ed_points @ guides.T - xp.vecdot(guides, guides)) / (2 * GUIDE_REACH**2)
    weights = xp.exp(xp.clip(closeness - xp.max(closeness, axis=1, keepdims=True), -30.0, None))
    weights = weights / xp.sum(weights, axis=1, keepdims=True)
    maps = xp.concat(
        [xp.reshape(inverse, (phases, -1, 9)), moved - _times(inverse, guides)], axis=-1
    )

    def follow(some: slice) -> tuple[Array, Array]:
        blended = weights @ maps[some, ...]
        inverse = xp.reshape(blended[..., :9], (*blended.shape[:2], 3, 3))
        points = _times(inverse, ed_points) + blended[..., 9:]
        for _ in range(2):
            (reached,) = backend.run(
                "motion", points=points, motion_codes=codes[some, ...], tau=tau[some]
            )
            points = points + _times(inverse, ed_points - reached)
        return points, lengths(ed_points - reached)

    points, errors = map(
        xp.concat,
        zip(*backend.map(follow, backend.phase_batches(phases, ed_points.shape[0])), strict=True),
    )
    return _refined(backend, points, errors, ed_points, codes, tau, TOLERANCE)
