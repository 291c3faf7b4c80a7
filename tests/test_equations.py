"""Eq. 4 to 8 of Yuan et al., against values worked by hand."""

import numpy as np
import pytest
import torch

from myofield.bundle.priors import Priors
from myofield.motion import completion
from myofield_training import losses
from myofield_training.sampling import Samples


def test_eq_4_is_the_weighted_mean_of_absolute_errors():
    fields = torch.tensor([[[0.3, 9.0, -0.1]]])
    samples = Samples(None, torch.tensor([[[0.1, 0.0, 0.4]]]), torch.tensor([[[3.0, 0, 1]]]))
    assert losses.sdf_loss(fields, samples) == pytest.approx((3 * 0.2 + 0.5) / 4)


def test_eq_5_is_square_up_to_its_knee_and_then_straight():
    displacements = torch.tensor([[[0.06, 0.08, 0], [0, 0.3, 0.4]]])
    expected = (0.1**2 / 2 + 0.25 * (0.5 - 0.25 / 2)) / 2
    assert losses.pointwise_loss(displacements) == pytest.approx(expected)


def test_eq_6_counts_only_distortion_beyond_the_tolerance():
    points = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [3, 0, 0]]])
    displacements = torch.tensor([[[0.0, 0, 0], [0, 0.9, 0], [0, 0.9, 0]]])
    # The three pairs distort by 0.9, 0 and 0.3.
    assert losses.pairwise_loss(points, displacements, 0.5) == pytest.approx(0.4 / 3)


def test_eq_7_sums_the_mean_lengths_of_the_codes():
    motion, shape = torch.tensor([[3.0, 4], [0, 1]]), torch.tensor([[2.0, 0, 0]])
    assert losses.code_loss(motion, shape) == pytest.approx(3 + 2)


def test_eq_8_and_9_scale_the_mode_that_the_known_phases_show(monkeypatch):
    monkeypatch.setattr(completion, "PCA_DISTRUST", 1)
    modes = np.array([0.0, 1, 2, 1]).reshape(4, 1, 1)
    # The free variance is 0.85 + 0.1 x 1.5 = 1, so beta = 2 x 5 / (4 + 1) = 2, and 1 is left.
    priors = Priors(None, None, np.full((4, 1), 10.0), modes, np.array([[0.85]]))
    codes = completion.pca_codes(
        priors, np.array([0.25]), np.array([0, 0.5]), np.array([[10], [15]])
    )
    assert codes == pytest.approx(10 + 1 * 2 + 0.5)
