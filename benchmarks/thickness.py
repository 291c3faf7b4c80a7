"""The greatest thickness of all ACDC's patients against their labels', and who is refused."""

import numpy as np
import typer
from scipy import ndimage

from benchmarks import data
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from myofield import InputError, LabelMap, Reconstructor, read_study
from myofield.bundle.crop_space import CAVITY, WALL

HYPERTROPHY_MM = 15
SMALLEST_CAVITY_SHARE = 0.3
"""Of the widest slice's. Nearer the apex a slice cuts the wall too obliquely to measure it."""


def drawn_thickness_mm(stack: LabelMap) -> float:
    """The widest disc that fits into the wall, in any slice that cuts it squarely."""
    pixel_mm = np.linalg.norm(stack.voxel_to_patient[:3, :2], axis=0)
    areas = (stack.labels == CAVITY).sum(axis=(0, 1))
    slices = np.flatnonzero(areas > SMALLEST_CAVITY_SHARE * areas.max())
    depths = (
        ndimage.distance_transform_edt(stack.labels[..., k] == WALL, pixel_mm) for k in slices
    )
    # A depth runs to the middle of the first pixel outside, from beside the disc's centre.
    return 2 * max(depth.max() for depth in depths) - pixel_mm.mean() / 2


def main(bundle: BundleOption = None, images: bool = False) -> None:
    engine, groups = Reconstructor(bundle=bundle), dict[str, list[Row]]()
    for patient, diagnosis in data.acdc_diagnoses().items():
        files = data.acdc_files(patient)
        drawn_mm = drawn_thickness_mm(read_study(files[0]).phases[0].label_maps[0])
        files = (
            [file.with_name(file.name.replace("_seg", "")) for file in files] if images else files
        )
        if not files[0].exists():
            continue
        try:
            report = engine.reconstruct(read_study(*files)).report
            row = {
                "greatest thickness, mm": report.max_thickness_mm,
                "from the labels', mm": abs(report.max_thickness_mm - drawn_mm),
                "15 mm or more": report.max_thickness_mm >= HYPERTROPHY_MM,
                "in the labels": drawn_mm >= HYPERTROPHY_MM,
                "warned of the base": any("cover the base" in own for own in report.warnings),
                "refused": 0,
            }
        except InputError as error:
            print(patient, error)
            row = {"refused": 1}
        groups.setdefault(diagnosis, []).append(row)
    print_table("ACDC", {name: mean_row(rows) for name, rows in sorted(groups.items())})


if __name__ == "__main__":
    typer.run(main)
