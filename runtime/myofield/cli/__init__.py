"""The `myofield` command."""

from myofield.cli.app import main

__all__ = ["main"]
