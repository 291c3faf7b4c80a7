"""Find which labels are the left ventricle's: the wall is the one that rings another."""

from collections import Counter

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.pixels import holes
from myofield.data.study import Labels
from myofield.errors import InputError

MOST_LABELS = 150
"""Whole-body segmentations have about 120; an 8-bit image has more."""
MOST_SLICES_TRIED = 12
"""As many as a usual stack has. A volume's others would add only time."""
ONE_LABEL_SHARE = 0.7
"""Of what a wall rings, that its cavity fills. Papillary muscles may be the rest."""


def find_labels(stacks: list[Array]) -> Labels:
    """From label arrays (K, I, J) whose slices cross the ventricle."""
    ringed: Counter[tuple[int, int]] = Counter()
    for stack in stacks:
        boxes = {label: box for label, box in enumerate(ndimage.find_objects(stack), 1) if box}
        if len(boxes) > MOST_LABELS:
            raise InputError(f"there are {len(boxes)} labels: this is an image, not a segmentation")
        for label, box in boxes.items():
            step = -(-len(stack[box]) // MOST_SLICES_TRIED)
            crop = stack[box][::step]
            inside = np.bincount(crop[holes(crop == label)], minlength=1)
            if inside.max() > ONE_LABEL_SHARE * inside.sum():
                ringed[label, int(inside.argmax())] += step * int(inside.max())
    if not ringed:
        raise InputError("no label forms a ring, as the left ventricle's wall does in short axis")
    (best, area), *others = ringed.most_common()
    for (wall, _), rival in others:
        if wall not in best and rival > area / 2:
            raise InputError(
                f"labels {best[0]} and {wall} both form rings: state the wall's with --labels"
            )
    return Labels(*best)
