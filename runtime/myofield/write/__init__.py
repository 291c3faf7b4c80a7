"""A reconstruction to files."""

from myofield.write.results import EXTRAS, check_extras, earlier_output, write_reconstruction

__all__ = ["EXTRAS", "check_extras", "earlier_output", "write_reconstruction"]
