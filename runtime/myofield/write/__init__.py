"""A reconstruction to files."""

from myofield.write.results import EXTRAS, check_extras, check_output_folder, write_reconstruction

__all__ = ["EXTRAS", "check_extras", "check_output_folder", "write_reconstruction"]
