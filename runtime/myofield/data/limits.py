"""How large a study may be."""

from myofield.errors import InputError

MOST_PHASES = 512
MOST_POINTS = 10_000_000
MOST_VOXELS = 2_500_000_000
MOST_VIEWS = 64
MOST_SLICES = 2048
MOST_INSTANCES = 20_000


def check_size(
    *, phases: int = 0, points: int = 0, voxels: int = 0, views: int = 0, instances: int = 0
) -> None:
    """Refuse a study that is past a limit. Readers call this before they load the data."""
    limits = {
        "phases": (phases, MOST_PHASES),
        "points": (points, MOST_POINTS),
        "voxels": (voxels, MOST_VOXELS),
        "views or slices in a phase": (views, MOST_VIEWS),
        "DICOM images": (instances, MOST_INSTANCES),
    }
    for name, (count, limit) in limits.items():
        if count > limit:
            raise InputError(f"the study has {count:,} {name}; the limit is {limit:,}")


def check_sides(shape: tuple[int, ...], what: str) -> None:
    if max(shape, default=0) > MOST_SLICES:
        raise InputError(f"{what} has the shape {shape}; the limit is {MOST_SLICES} a side")
