"""What the three commands share: a user's error is one line and a non-zero exit."""

import sys

import typer

from myofield.errors import MyofieldError


def new_app() -> typer.Typer:
    # Typer's own tracebacks print local variables, which here are patient data.
    return typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def run_app(app: typer.Typer, *, extra: str | None = None) -> None:
    """Run a command whose imports need the package's `extra`, if any."""
    try:
        app()
    except (MyofieldError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        sys.exit(f"error: {error.name} is missing: install myofield with its '{extra}' extra")
