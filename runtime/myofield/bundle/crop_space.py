"""The form in which the segmenter sees an image, in training and in use."""

from myofield.arrays import Array

PIXEL_MM = 1.35
SIDE = 112
"""Pixels, or 151 mm: the most dilated ventricle, with room for an oblique stack."""
BACKGROUND, RIGHT_VENTRICLE, WALL, CAVITY = CLASSES = range(4)
"""The segmenter's outputs, and the values in every label map that myofield makes."""


def standardised(crops: Array) -> Array:
    """Crops (N, SIDE, SIDE), numpy's or torch's, each with a mean of 0 and a variance of 1."""
    centred = crops - crops.mean((1, 2))[:, None, None]
    return centred / ((centred * centred).mean((1, 2)) ** 0.5 + 1e-12)[:, None, None]
