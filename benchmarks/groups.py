"""ACDC's diagnoses by wall thickness and by strain, from the experts' labels."""

from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure

from benchmarks import data
from benchmarks.tables import print_table
from myofield import Reconstructor, read_study

NAMES = {
    "NOR": "normal",
    "HCM": "hypertrophic",
    "DCM": "dilated",
    "MINF": "infarcted",
    "RV": "abnormal right ventricle",
}


def _chance_larger(own: np.ndarray, others: np.ndarray) -> float:
    """The area under the ROC curve."""
    return float((own[:, None] > others).mean())


def main(picture: Path = Path("docs/images/groups.png")) -> None:
    engine, diagnoses, rows = Reconstructor(), data.acdc_diagnoses(), []
    for patient in diagnoses:
        report = engine.reconstruct(read_study(*data.acdc_files(patient), ed_phase=0)).report
        rows.append(
            [
                report.whole_wall.thickness_mm[0],
                report.whole_wall.circumferential_percent[1],
                len(report.regions),
            ]
        )
    thickness_mm, strain, regions = np.transpose(rows)
    group = np.array(list(diagnoses.values()))
    figure = Figure((6.4, 4.2), layout="constrained")
    axes = figure.add_subplot(
        xlabel="Mean wall thickness at ED, mm", ylabel="Circumferential strain at ES, %"
    )
    for (code, name), marker in zip(NAMES.items(), "o^sDv", strict=True):
        axes.scatter(
            thickness_mm[group == code], strain[group == code], 24, marker=marker, label=name
        )
    axes.legend()
    figure.savefig(picture, dpi=110)
    areas = {
        f"{NAMES[code]}, by {measure}": {
            "against normal": _chance_larger(values[group == code], values[group == "NOR"]),
            "against all others": _chance_larger(values[group == code], values[group != code]),
        }
        for code, measure, values in (("HCM", "thickness", thickness_mm), ("DCM", "strain", strain))
    }
    print_table("Area under the ROC curve", areas)
    print(f"{(regions == 17).sum()} of {len(rows)} patients get 17 segments")


if __name__ == "__main__":
    typer.run(main)
