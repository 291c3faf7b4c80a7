"""Generated studies, written by `myofield-train study` and `scan`. They are no patient's."""

from pathlib import Path

DEMO_STUDY = Path(__file__).parent / "study.nii.gz"
"""25 phases of short-axis labels."""
DEMO_CT = Path(__file__).parent / "ct.nii.gz"
