"""Merge structures that were saved apart, as files, channels or layers, into label maps."""

from collections.abc import Sequence
from itertools import combinations, pairwise, product
from pathlib import Path

import numpy as np

from myofield.arrays import Array
from myofield.errors import InputError

MOST_OVERLAP_SHARE = 0.05
"""Of the smaller of two structures. In ACDC, a wall at ED and at ES shares 0.14 or more."""
BACKGROUND_SHARE = 0.5
"""Of a grid's corners: a channel that fills more is the background."""


def is_binary(voxels: Array) -> bool:
    """Whether labels have at most one value but 0."""
    return bool(((voxels == 0) | (voxels == voxels.max())).all())


def _are_apart(a: Array, b: Array) -> bool:
    smaller = min(np.count_nonzero(a), np.count_nonzero(b))
    return bool(np.count_nonzero(np.logical_and(a, b)) <= MOST_OVERLAP_SHARE * smaller)


def painted(masks: dict[int, Array]) -> Array:
    """One label map of masks, by their labels. Smaller ones go on top."""
    labels = np.zeros_like(next(iter(masks.values())), np.uint16, subok=False)
    for label in sorted(masks, key=lambda label: -np.count_nonzero(masks[label])):
        labels[masks[label] != 0] = label
    return labels


def from_layers(voxels: Array) -> Array:
    """Slicer's layers (I, J, K, L) as one phase (I, J, K, 1). A taken label gets another."""
    masks: dict[int, Array] = {}
    for layer in np.moveaxis(voxels, 3, 0):
        for value in map(int, np.unique(layer[layer > 0])):
            if len(masks) > np.iinfo(np.uint8).max:
                raise InputError("it has too many segments to be a segmentation of a heart")
            masks[max(masks) + 1 if value in masks else value] = layer == value
    return (painted(masks) if masks else voxels[..., 0])[..., None]


def from_one_hot(voxels: Array) -> Array:
    """Labels (I, J, K, T) as they are, or as one phase if the last axis is one-hot channels.

    The channels are numbered from 1, without any that is the background.
    """
    if voxels.shape[3] < 2 or not is_binary(voxels):
        return voxels
    sizes, counts = np.count_nonzero(voxels, axis=(0, 1, 2)), np.count_nonzero(voxels, axis=3)
    if (sizes > 0).sum() < 2 or (counts > 1).sum() > MOST_OVERLAP_SHARE * sizes[sizes > 0].min():
        return voxels
    corners = voxels[np.ix_(*([0, -1],) * 3)] != 0
    channels = np.flatnonzero(corners.mean(axis=(0, 1, 2)) <= BACKGROUND_SHARE)
    return painted({label: voxels[..., c] for label, c in enumerate(channels, 1)})[..., None]


def group_structures(files: Sequence[Path], masks: Sequence[Array]) -> list[list[int]] | None:
    """Indices of the binary `masks` of one grid that make each phase; None if each is a phase.

    Structures lie apart, whereas one structure overlaps itself in another phase. A filled
    epicardium also holds its endocardium, which only the files' names can tell from that.
    The files may go phase by phase or structure by structure; else this raises `InputError`.
    """

    def belong_together(a: int, b: int) -> bool:
        names = files[a].name.lower(), files[b].name.lower()
        nested = any(
            "epi" in x and "endo" not in x and "endo" in y for x, y in (names, names[::-1])
        )
        return nested or _are_apart(masks[a], masks[b])

    filled = np.array([index for index, mask in enumerate(masks) if mask.any()], int)
    for count in (n for n in range(len(filled), 1, -1) if not len(filled) % n):
        for groups in (filled.reshape(-1, count), filled.reshape(count, -1).T):
            if all(belong_together(a, b) for group in groups for a, b in combinations(group, 2)):
                return groups.tolist()
    for a, b in (*pairwise(filled), *product(filled[:1], filled[2:])):
        if belong_together(a, b):
            raise InputError(
                f"{files[a].name} and {files[b].name} hold one structure each, but the files do "
                "not fall into phases: give the same structures for every phase, with none that "
                "overlap, or one label map for each phase"
            )
    return None
