"""Marching Cubes, against scikit-image's."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import marching_cubes

from myofield.backends.views import Staging
from myofield.surface.cubes import zero_surface


def mesh_of(field):
    *lists, corners = zero_surface(Staging(), field)
    (start, end, share), faces = (values[:-1] for values in lists), corners.T[:-1]
    start, end = (np.transpose(np.unravel_index(nodes, field.shape)) for nodes in (start, end))
    return trimesh.Trimesh(start + (end - start) * share[:, None], faces, process=False)


def blobs(seed, smoothing, shape):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), smoothing)
    return np.pad(field - np.median(field), 1, constant_values=field.std()).astype("f")


@pytest.mark.parametrize("seed", range(3))
def test_smooth_fields_give_the_same_surface(seed):
    field = blobs(seed, 4, (31, 40, 26))
    ours = mesh_of(field)
    theirs = trimesh.Trimesh(*marching_cubes(field, 0)[:2], process=False)
    assert KDTree(theirs.vertices).query(ours.vertices)[0].max() < 1e-4
    assert ours.volume == pytest.approx(theirs.volume, rel=2e-3)
    assert ours.area == pytest.approx(theirs.area, rel=2e-3)


@given(st.integers(0, 2**32))
def test_pure_noise_still_gives_closed_surfaces(seed):
    mesh = mesh_of(blobs(seed, 0, (9, 8, 7)))
    assert mesh.is_watertight
    assert mesh.is_winding_consistent
    assert mesh.volume > 0
