"""The `myofield` command. Heavy libraries load inside the commands that need them."""

import os
import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

import myofield
from myofield.console import new_app, run_app
from myofield.demo import DEMO_STUDY
from myofield.errors import InputError

app = new_app()

Output = Annotated[
    Path, typer.Option("--output", "-o", help="The folder for meshes/ and report.json.")
]
BundleOption = Annotated[
    Path | None, typer.Option(help="A bundle's folder, in place of the shipped one.")
]
BackendOption = Annotated[str, typer.Option(help="What runs the networks: auto or cpu.")]


def _labels(text: str) -> myofield.Labels:
    try:
        pairs = (item.split("=") for item in text.split(","))
        return myofield.Labels(**{name.strip(): int(value) for name, value in pairs})
    except (ValueError, TypeError) as error:
        raise InputError(f"--labels takes wall=N or wall=N,cavity=N, not '{text}'") from error


def _plane(text: str) -> myofield.Plane:
    try:
        x, y, z, nx, ny, nz = map(float, text.split(","))
    except ValueError as error:
        raise InputError(f"--base-plane takes X,Y,Z,NX,NY,NZ, not '{text}'") from error
    return myofield.Plane((x, y, z), (nx, ny, nz))


def _write(reconstruction: myofield.Reconstruction, output: Path) -> None:
    myofield.write_reconstruction(reconstruction, output)
    report = reconstruction.report
    systole = (
        ""
        if report.esv_ml is None
        else f", ESV {report.esv_ml:.1f} ml, EF {report.ef_percent:.1f} %"
    )
    typer.echo(f"EDV {report.edv_ml:.1f} ml{systole}, mass {report.mass_g:.1f} g. Wrote {output}")
    for warning in report.warnings:
        typer.echo(f"warning: {warning}", err=True)


@app.command()
def reconstruct(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="Label maps, points or guide points; files or folders."
        ),
    ],
    output: Output,
    server: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Ask a server.")] = None,
    phases: Annotated[
        int | None, typer.Option(help="Complete the cycle: this many phases from ED.")
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="wall=N,cavity=N", help="The values in label maps.")
    ] = None,
    ed_phase: Annotated[int | None, typer.Option(help="The phase that is ED, from 0.")] = None,
    es_phase: Annotated[int | None, typer.Option(help="The phase that is ES, from 0.")] = None,
    base_plane: Annotated[
        str | None,
        typer.Option(
            metavar="X,Y,Z,NX,NY,NZ", help="A point on the base at ED, and its normal (LPS, mm)."
        ),
    ] = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
) -> None:
    """Reconstruct a study. Several files are its phases, in the order given."""
    if server and (bundle or backend != "auto"):
        raise InputError("a server uses its own bundle and backend: give them to 'myofield serve'")
    study = myofield.read_study(
        *inputs,
        labels=_labels(labels) if labels else None,
        ed_phase=ed_phase,
        es_phase=es_phase,
        base_plane=_plane(base_plane) if base_plane else None,
    )
    engine = (
        myofield.Client(server)
        if server
        else myofield.Reconstructor(bundle=bundle, backend=backend)
    )
    _write(engine.reconstruct(study, phases=phases), output)


@app.command()
def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 takes a free one.")
    ] = "127.0.0.1:50051",
    allow_remote: Annotated[
        bool, typer.Option("--allow-remote", help="Listen beyond loopback, unencrypted.")
    ] = False,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
) -> None:
    """Serve myofield.v1.ReconstructionService until interrupted."""
    from myofield.service.server import serving

    reconstructor = myofield.Reconstructor(bundle=bundle, backend=backend)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with serving(reconstructor, listen, allow_remote=allow_remote) as address:
        typer.echo(f"Listening on {address} with the {reconstructor.backend.name} backend")
        while not stop.wait(1):  # Windows delivers no signal to an endless wait
            pass


@app.command()
def demo(output: Output, backend: BackendOption = "auto") -> None:
    """Reconstruct a shipped, generated 25-phase study through a server on loopback."""
    from myofield.service.server import serving

    with (
        serving(myofield.Reconstructor(backend=backend)) as address,
        myofield.Client(address) as client,
    ):
        _write(client.reconstruct(myofield.read_study(DEMO_STUDY)), output)


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or it prints its own line beside our error
    run_app(app)
