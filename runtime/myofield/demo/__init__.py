"""A generated 25-phase short-axis study, written by `myofield-train study`. It is no patient's."""

from pathlib import Path

DEMO_STUDY = Path(__file__).parent / "study.nii.gz"
