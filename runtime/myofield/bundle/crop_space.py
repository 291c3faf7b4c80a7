"""The form in which the segmenter sees an image, in training and in use."""

from myofield.arrays import Array, namespace

PIXEL_MM = 1.35
SIDE = 112
"""Pixels, or 151 mm: the most dilated ventricle, with room for an oblique stack."""
LONG_AXIS_MIDDLE = 0.6
"""Of the way from apex to base: the middle of a long-axis crop, which has the apex at the top."""
FARTHEST_APEX_MM = 63
"""From that middle, so that the apex of a long ventricle stays within the crop."""
BACKGROUND, RIGHT_VENTRICLE, WALL, CAVITY, ATRIUM, AORTA = CLASSES = range(6)
"""The segmenter's outputs, and the values in every label map that myofield makes. The left atrium
and the aorta tell the two valves apart."""
SHORT_AXIS_CLASSES = 4
"""A segmenter that stops after CAVITY finds no valves, and is given no long-axis image."""


def long_axis_middle(apex_mm: Array, base_mm: Array) -> Array:
    """The point at which a long-axis crop of this ventricle is centred."""
    length_mm = float(((base_mm - apex_mm) ** 2).sum() ** 0.5)
    share = min(LONG_AXIS_MIDDLE, max(0.5, FARTHEST_APEX_MM / length_mm))
    return apex_mm + share * (base_mm - apex_mm)


def standardised(crops: Array) -> Array:
    """Crops (N, SIDE, SIDE), a backend's or torch's, each with a mean of 0 and a variance of 1."""
    xp, pixels = namespace(crops), crops.shape[1] * crops.shape[2]
    centred = crops - xp.sum(crops, axis=(1, 2), keepdims=True) / pixels
    variance = xp.sum(centred * centred, axis=(1, 2), keepdims=True) / pixels
    return centred / (variance**0.5 + 1e-12)
