"""Quick ways of ordering, tracking and sharing out work, against plain ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from myofield.contours.groups import group_order, group_quantiles
from myofield.surface.tracking import BLEND_MM, Carrying
from myofield.surface.wall import mesh_wall
from myofield.system.threads import in_parallel


@given(st.integers(0, 2**32), st.sampled_from([3, 200_000]))
def test_groups_are_ordered_as_by_a_plain_sort(seed, count):
    rng = np.random.default_rng(seed)
    values, group = rng.exponential(size=300).astype("f") ** 4, rng.integers(count - 1, size=300)
    np.testing.assert_array_equal(group_order(values, group), np.lexsort([values, group]))
    (largest,) = group_quantiles(values, group, count, 1)
    assert largest[group[0]] == values[group == group[0]].max()
    assert np.isnan(largest[-1])


@pytest.mark.parametrize("noise", [0, 0.2])
def test_blended_phases_lie_where_tracked_ones_do(reconstructor, clean, noise):
    backend, model, tau = reconstructor.backend, clean.model, np.arange(40) / 40
    mean, modes = reconstructor.bundle.priors.motion_at(tau)
    rng = np.random.default_rng(0)
    codes = mean + modes @ rng.normal(size=modes.shape[-1])
    codes *= 1 + noise * rng.normal(size=codes.shape)  # which leaves no phase a blend of others
    vertices = mesh_wall(backend, model.shape_code).vertices
    carrying = Carrying(*map(backend.to_device, (vertices, codes, tau, model.ed_to_patient)))
    blended_mm, tracked_mm = carrying.moved_mesh(backend)[0], carrying.moved(backend)[0]
    assert np.abs(blended_mm - tracked_mm).max() < 3 * BLEND_MM


def test_work_that_is_shared_out_may_share_out_its_own():
    def total(count):
        return sum(in_parallel(lambda item: item, range(count)))

    assert in_parallel(total, range(20)) == [sum(range(count)) for count in range(20)]
