"""Label unlabelled cines with a trained segmenter, so that its successor can learn from them.

Real images show what no generator does. The labels come from several turns of each image, and the
successor must give them again on a distorted copy, so it ends up steadier than its teacher.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.crop_space import BACKGROUND, PIXEL_MM, SIDE, standardised
from myofield.segment.rings import find_ring
from myofield.segment.search import consensus
from myofield.segment.valves import Section, find_section
from myofield_training.mr.generated import SIDE as KEPT_SIDE
from myofield_training.segmenter.network import Segmenter
from myofield_training.segmenter.slices import UNLABELLED, Slices, centred, joined, slices_of
from myofield_training.segmenter.upright import pose_of, resampled, upright_pose

PHASE_STRIDE = 2
"""Neighbouring phases differ too little to be worth both."""
LEAST_PROBABILITY = 0.6
"""Of a pixel's likeliest class. Below it the pixel stays unlabelled."""
SEARCH_OFFSETS_MM = (-45, 0, 45)
SEARCH_TURNS = 8
"""Places and turns at which a long-axis image of unknown geometry is tried."""
REFINED = 4
"""Of those tries, the best that are then set upright by their own labels."""
LONG_AXIS_ODDS = 1.5
"""Experts labelled no long-axis image, so these are the only real ones."""


@torch.no_grad()
def probabilities(
    network: Segmenter, images: Array, flips: Iterable[tuple[int, ...]] = ((),)
) -> Array:
    """Probabilities (N, classes, side, side), as the mean over the images' flips."""

    def flipped(crops: Tensor, axes: tuple[int, ...]) -> Tensor:
        return network(crops.flip(axes)).float().softmax(dim=1).flip(axes)

    batches = standardised(torch.from_numpy(images).float()).split(16)
    means = (torch.stack([flipped(crops, axes) for axes in flips]).mean(0) for crops in batches)
    return torch.cat(list(means)).numpy()


def _labels(shares: Array) -> Array:
    return np.where(shares.max(axis=1) > LEAST_PROBABILITY, shares.argmax(axis=1), UNLABELLED)


def _merit(section: Section) -> float:
    ring = section.ring
    return (
        ring.area_mm2**0.5 * ring.confidence**12 * min(ring.enclosed, 0.8) ** 2 * section.is_sound
    )


def find_upright(network: Segmenter, image: Array) -> Array | None:
    """The pose that shows the ventricle of a long-axis picture upright; None if none is found."""

    def tried(poses: list[Array]) -> list[tuple[Array, Section]]:
        crops = np.array([resampled(image, PIXEL_MM, pose, SIDE, order=1) for pose in poses])
        pairs = zip(poses, map(find_section, probabilities(network, crops)), strict=True)
        return sorted(pairs, key=lambda pair: -_merit(pair[1]))

    def set_upright(pose: Array, section: Section) -> Array:
        if (within := upright_pose(section.ring.labels, PIXEL_MM)) is None:
            return pose
        within[:, 2] -= PIXEL_MM * (SIDE - 1) / 2
        return pose @ np.vstack([within, [0, 0, 1]])

    middle_mm = PIXEL_MM * np.array(image.shape) / 2
    angles = 2 * np.pi * np.arange(SEARCH_TURNS) / SEARCH_TURNS
    found = tried(
        [
            pose_of(middle_mm + offset_mm, np.array([np.cos(angle), np.sin(angle)]))
            for offset_mm, angle in product(product(SEARCH_OFFSETS_MM, repeat=2), angles)
        ]
    )
    for _ in range(2):
        found = tried([set_upright(*pair) for pair in found[:REFINED]])
    return found[0][0] if found[0][1].is_sound else None


def _long_axis(network: Segmenter, cine: Array) -> list[Slices]:
    """Of one slice's phases (T, rows, columns), those that give a sound outline; if most do."""
    if (pose := find_upright(network, cine[0])) is None:
        return []
    images = np.array([resampled(own, PIXEL_MM, pose, KEPT_SIDE, order=3) for own in cine]).clip(0)
    shares, margin = probabilities(network, images, [(), (-1,)]), (KEPT_SIDE - SIDE) // 2
    middles = shares[..., margin:-margin, margin:-margin]
    sound = np.array([find_section(own).is_sound for own in middles])
    if sound.mean() < 0.75:
        return []
    labels = _labels(shares[sound])
    return [
        slices_of(images[sound], labels, pixel_mm=PIXEL_MM, long_axis=True, odds=LONG_AXIS_ODDS)
    ]


def _short_axis(network: Segmenter, stack: Array) -> Slices:
    """Of a stack (slices, T, rows, columns), whose ventricle lies near the pictures' middle."""
    middle = np.array(stack.shape[2:]) / 2
    for _ in range(2):
        rings = list(map(find_ring, probabilities(network, centred(stack[:, 0], middle, SIDE))))
        middle += consensus(np.array([ring.offset_mm for ring in rings]), rings) / PIXEL_MM
    images = centred(stack.reshape(-1, *stack.shape[2:]), middle, KEPT_SIDE)
    labels = _labels(probabilities(network, images, [(), (-1,), (-2,)]))
    return slices_of(images, labels, pixel_mm=PIXEL_MM)


def self_labelled(network: Segmenter, cines: Iterable[tuple[str, str, Array]]) -> Slices:
    """Label the series that `sunnybrook.cines` gives."""
    parts = []
    for index, (_, name, pictures) in enumerate(cines):
        pictures = pictures[:, index % PHASE_STRIDE :: PHASE_STRIDE]
        if name == "sax":
            parts.append(_short_axis(network, pictures))
        else:
            parts += [part for cine in pictures for part in _long_axis(network, cine)]
    return joined(parts)


def completed(network: Segmenter, slices: Slices) -> Slices:
    """Wide short-axis slices, with the network's labels for classes and pixels that lack any."""
    margin = (slices.images.shape[1] - KEPT_SIDE) // 2
    middle = np.s_[:, margin:-margin, margin:-margin]
    shares = probabilities(network, slices.images[middle].numpy(), [(), (-1,)])
    labels, open_classes = slices.labels.clone(), ~slices.labelled.numpy()
    open_classes[:, BACKGROUND] = True
    drawn = labels[middle].numpy()
    shares = shares * (open_classes[..., None, None] | (drawn == UNLABELLED)[:, None]) + 1e-6
    guessed = _labels(shares / shares.sum(axis=1, keepdims=True))
    np.copyto(drawn, guessed, "unsafe", np.isin(drawn, (BACKGROUND, UNLABELLED)))
    return slices._replace(labels=labels, labelled=torch.ones_like(slices.labelled))
