"""Motion codes for the phases that were not observed (section 4.1.2 of Yuan et al.).

The PCA of Eq. 8 and 9 gives each a first code and a prior. But the wall moves nonlinearly with its
code, and across a wide gap that code overshoots. So it is then drawn to a surface between those
of the observed phases on either side, as far along as a usual volume curve has gone by then.
"""

from dataclasses import replace

import numpy as np

from myofield.arrays import Array, lengths, library_of
from myofield.backends.interface import Backend
from myofield.bundle.priors import Priors
from myofield.data.model import Cycle
from myofield.fit.residuals import LEAST_SLOPE
from myofield.geometry.cycle import cyclic_weights, ejected_share
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.surface.tracking import carry
from myofield.surface.wall import Wall

POINTS = {ENDO: 112, EPI: 112, BASE: 24}
"""Drawn to each target surface: about two for each entry of a motion code."""
STEP_NOISE = (0.06, 0.02, 0.008)
"""The error assumed in a target at each step, in ED-space units: from 2.5 mm to 0.3."""
PCA_DISTRUST = 1e3
"""Of the variance that the PCA leaves in generated hearts. Fitted codes also hold what a real
shape lacks, and taken at their word they would bend the whole cycle."""


def pca_codes(priors: Priors, tau: Array, known_tau: Array, known_codes: Array) -> Array:
    """(N, Km) at tau (N,): Eq. 9 with the beta of Eq. 8, and what that leaves, interpolated."""
    mean, modes = priors.motion_at(known_tau)
    weighted = modes.mT @ priors.free_motion_precision / PCA_DISTRUST
    normal = (weighted @ modes).sum(axis=0) + np.eye(modes.shape[2])
    beta = np.linalg.solve(normal, (weighted @ (known_codes - mean)[..., None]).sum(axis=0))[:, 0]
    left = known_codes - mean - modes @ beta
    mean, modes = priors.motion_at(tau)
    return mean + modes @ beta + cyclic_weights(tau, known_tau) @ left


def _samples(wall: Wall) -> tuple[Array, Array]:
    """Points (P, 3) of the wall, and the field (P,) that is zero at each."""
    chosen = []
    for surface, count in POINTS.items():
        own = np.unique(wall.faces[wall.face_surfaces == surface])
        chosen.append(own[(np.arange(count) * 0.618034 % 1 * len(own)).astype(int)])
    return wall.vertices[np.concatenate(chosen)], np.repeat(list(POINTS), list(POINTS.values()))


def blend(tau: Array, known_tau: Array, known_sizes: Array) -> Array:
    """(N, K), weights of the known phases that give each of tau (N,) its usual volume."""
    order = np.argsort(known_tau)
    after = np.searchsorted(known_tau[order], tau)
    a, b = order[after - 1], order[after % len(order)]
    start, end = ejected_share(known_tau[a]), ejected_share(known_tau[b])
    steady = (tau - known_tau[a]) % 1 / ((known_tau[b] - known_tau[a]) % 1)
    apart = end - start
    share = np.where(
        abs(apart) > 1e-3, (ejected_share(tau) - start) / (apart + 1e-12), steady
    ).clip(0, 1)
    # It is the root of the volume that changes about evenly along a straight path.
    first, last = np.sqrt(known_sizes[a]), np.sqrt(known_sizes[b])
    share = share * (first + last) / (first + np.sqrt(first**2 + share * (last**2 - first**2)))
    identity = np.eye(len(known_tau))
    return (1 - share[:, None]) * identity[a] + share[:, None] * identity[b]


def _solved(matrices: Array, sides: Array) -> Array:
    return library_of(matrices).linalg.solve(matrices, sides)


def _drawn_to(
    backend: Backend,
    targets: Array,
    fields: Array,
    start: Array,
    tau: Array,
    shape_code: Array,
    precision: Array,
) -> list[Array]:
    """Codes (N, Km) near `start`, whose one-hot `fields` (N, P, 3) vanish at targets (N, P, 3)."""
    xp = backend.xp

    def drawn(phases: slice) -> Array:
        codes = start[phases, :]
        for noise in STEP_NOISE:
            value, by_points, by_motion = backend.run(
                "motion_gradient",
                points=targets[phases, ...],
                field=fields[phases, ...],
                shape_code=shape_code,
                motion_codes=codes,
                tau=tau[phases],
            )
            scale = 1 / (noise * xp.maximum(lengths(by_points), LEAST_SLOPE))[..., None]
            rows = by_motion * scale
            gradient = (
                rows.mT @ (value[..., None] * scale)
                + precision @ (codes - start[phases, :])[..., None]
            )
            codes = codes - backend.on_raw(_solved, rows.mT @ rows + precision, gradient)[..., 0]
        return codes

    return [xp.concat(backend.map(drawn, backend.phase_batches(*targets.shape[:2])))]


def completed(
    backend: Backend, priors: Priors, wall: Wall, shape_code: Array, known: Cycle, wanted: Cycle
) -> Cycle:
    """`wanted`, with codes for its inferred phases from the observed ones of `known`."""
    if not (inferred := wanted.observed == 0).any():
        return wanted
    tau, codes = wanted.tau[inferred], wanted.motion_codes.copy()
    known_tau, known_codes = known.tau[known.observed > 0], known.motion_codes[known.observed > 0]
    samples, field = _samples(wall)
    moved = carry(backend, samples, known_codes, known_tau)
    sizes = np.sqrt([np.linalg.det(np.cov(own[field == ENDO].T)) for own in moved])
    (codes[inferred],) = backend.computed(
        _drawn_to,
        np.tensordot(blend(tau, known_tau, sizes), moved, 1),
        np.tile(np.eye(3)[field], (len(tau), 1, 1)),
        pca_codes(priors, tau, known_tau, known_codes),
        tau,
        shape_code,
        priors.free_motion_precision,
    )
    return replace(wanted, motion_codes=codes)
