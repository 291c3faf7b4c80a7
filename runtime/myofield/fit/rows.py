"""Observations on the backend, padded to one size for every phase."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, Padded, as_number, grown
from myofield.backends.interface import Backend, slices
from myofield.fit import sizes
from myofield.fit.unknowns import Problem
from myofield.geometry.ed_space import ENDO, EPI
from myofield.observe import Observations

UNBOUNDED_MM = 1e3
"""Stands for an infinite bound, so that no product with a zero weight is undefined."""


@dataclass(frozen=True)
class Rows:
    """P observations for each of n phases. Padding has no weight."""

    phases: Array
    """(n,)"""
    points: Array
    """(n, P, 3) in the first guess of ED-space."""
    field: Array
    """(n, P, 3), one-hot."""
    hold: Array
    """(n, P, S), the share that a point takes of each breath-hold's shift."""
    bias_mm: Array
    """(n, P, BIASES), by which each bias moves the surface there."""
    weight: Array
    """(n, P), 1 / noise²."""
    bound_weight: Array
    least_mm: Array
    most_mm: Array
    reach_mm: Array

    def part(self, batch: slice) -> "Rows":
        """Some of the phases."""
        return Rows(*(values[batch, ...] for values in vars(self).values()))

    def batches(self, backend: Backend) -> list["Rows"]:
        """Runs of phases for `backend.map`. A single phase is halved, if that is worth a core."""
        (count, points), (phases, *tables) = self.weight.shape, vars(self).values()
        if count > 1 or 2 * points <= backend.batch_points:
            return [self.part(batch) for batch in backend.phase_batches(count, points)]
        halves = slices(points, -(-points // 2))
        return [Rows(phases, *(table[:, half, ...] for table in tables)) for half in halves]


class Choice(NamedTuple):
    """Which observations of a list fill the `Rows` of n phases."""

    phases: Array
    """(n,)"""
    index: Array
    """(n, P)"""
    gain: Array
    """(n, P), on each one's weight; zero for padding."""


def choose(backend: Backend, phase: Array, phases: Array, chosen: Array, gain: Array) -> Choice:
    """Lay out the observations `chosen` (M,), with their `gain` (M,), in the rows of `phases` (n,).

    `phase` is that of every observation in the list. The result is on the host.
    """
    phase = phase.take(chosen)
    order, counts = np.argsort(phase.astype(np.int16), kind="stable"), np.bincount(phase)
    counts = grown(counts, max(len(counts), phases.max() + 1))
    starts, counts = (np.cumsum(counts) - counts)[phases], counts[phases]
    columns, room = np.arange(counts.max()), backend.capacity(len(phases), sizes.PHASES)
    order = order.take(starts[:, None] + columns, mode="clip")
    shape = room, backend.capacity(len(columns), sizes.POINTS)
    gain = gain.take(order) * (columns < counts[:, None])
    return Choice(grown(phases, room), Padded(chosen.take(order), *shape), Padded(gain, *shape))


def choose_all(backend: Backend, phase: Array) -> Choice:
    """`choose`, for every observation of a list and the phases that they have."""
    phases, count = np.flatnonzero(np.bincount(phase)), len(phase)
    return choose(backend, phase, phases, np.arange(count), np.ones(count, np.float32))


def uploaded(backend: Backend, seen: Observations) -> Observations:
    """A list of observations on the backend, at a size that it replays."""
    room = backend.capacity(len(seen.kind), sizes.OBSERVATIONS)
    return Observations(*(backend.to_device(Padded(t, len(t), room)) for t in vars(seen).values()))


def rows_of(problem: Problem, seen: Observations, choice: Choice) -> Rows:
    """Gather a `choice` of observations. All is on the problem's backend."""
    xp, shape = problem.xp, choice.index.shape

    def chosen(table: Array) -> Array:
        picked = xp.take(table, xp.reshape(choice.index, (-1,)), axis=1)
        return xp.reshape(picked, (table.shape[0], *shape))

    def one_hot(values: Array, among: Array) -> Array:
        return as_number(values[..., None] == among)

    seen = Observations(chosen(seen.whole), chosen(seen.real))
    field = one_hot(seen.structure, problem.backend.to_device(np.arange(3, dtype=np.int32)))
    contraction = xp.take(problem.contraction, choice.phases)[:, None]
    biases_mm = seen.bias_mm[0, ...], seen.bias_mm[1, ...] * contraction
    points_mm = xp.stack([seen.place_mm[axis, ...] for axis in range(3)], axis=-1)
    return Rows(
        choice.phases,
        (points_mm - problem.to_ed[3, :]) @ problem.to_ed[:3, :],
        field,
        (one_hot(seen.hold, problem.holds) + one_hot(seen.other_hold, problem.holds)) / 2,
        xp.stack([field[..., on] * bias for on in (ENDO, EPI) for bias in biases_mm], axis=-1),
        choice.gain / seen.noise_mm**2,
        choice.gain / seen.bound_noise_mm**2,
        xp.maximum(seen.least_mm, -UNBOUNDED_MM),
        xp.minimum(seen.most_mm, UNBOUNDED_MM),
        seen.reach_mm,
    )
