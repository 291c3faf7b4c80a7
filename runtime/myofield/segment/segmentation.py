"""What the networks found in a study's images."""

from dataclasses import dataclass, field

from myofield.arrays import Array
from myofield.data.reconstruction import CtPrediction
from myofield.data.study import LabelMap, Plane, PointSet


@dataclass(frozen=True)
class Segmentation:
    """The default is that of a study with no images."""

    label_maps: dict[int, tuple[LabelMap, ...]] = field(default_factory=dict)
    """By phase, with the values of `crop_space`. An image that was not believed has none."""
    planes: tuple[Plane, ...] = ()
    """Of the MR stack, in order."""
    clouds: dict[int, PointSet] = field(default_factory=dict)
    """By phase, points that lie on no image plane: PC-U Net's cloud, and its mask's rim."""
    right_ventricle_mm: Array | None = None
    predictions: tuple[CtPrediction, ...] = ()
    notes: tuple[str, ...] = ()
    """Sentences that name images which gave nothing."""
