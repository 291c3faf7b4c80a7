"""The `myofield` command. Heavy libraries load inside the commands that need them."""

import os
import signal
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

import myofield
from myofield.backends import BACKENDS
from myofield.console import new_app, run_app
from myofield.demo import DEMO_STUDY
from myofield.errors import BackendError, InputError
from myofield.write import EXTRAS, check_extras, earlier_output

app = new_app()
engines_app = new_app()
app.add_typer(engines_app, name="engines", help="TensorRT engines.")

Output = Annotated[
    Path, typer.Option("--output", "-o", help="The folder for meshes/ and report.json.")
]
BundleOption = Annotated[
    Path | None, typer.Option(help="A bundle's folder, in place of the shipped one.")
]
BackendOption = Annotated[
    str, typer.Option(help=f"What runs the networks: auto, {', '.join(BACKENDS)}.")
]
EnginesOption = Annotated[
    Path | None, typer.Option(help="The folder of TensorRT engines, in place of the user's cache.")
]
ServerOption = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Ask a server.")]


def _check_server_options(server: str | None, *own_settings: object) -> None:
    if server and any(setting not in (None, "auto") for setting in own_settings):
        raise InputError("a server uses its own bundle and backend: give them to 'myofield serve'")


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


def _check_inputs_survive(inputs: list[Path], output: Path) -> None:
    for entry in ((output / name).resolve() for name in earlier_output(output)):
        if any(path.resolve().is_relative_to(entry) for path in inputs):
            raise InputError(
                f"the input in {entry} would be replaced: choose another output folder"
            )


def _write(reconstruction: myofield.Reconstruction, output: Path, **options: Any) -> None:
    myofield.write_reconstruction(reconstruction, output, **options)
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
            metavar="INPUT...", help="DICOM, NIfTI, points or guide points; files or folders."
        ),
    ],
    output: Output,
    server: ServerOption = None,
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
    also: Annotated[
        str, typer.Option(metavar=",".join(EXTRAS), help="Further outputs, a folder each.")
    ] = "",
    voxel_mm: Annotated[float, typer.Option(help="Of the labels and sdf volumes.")] = 1.0,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    engines: EnginesOption = None,
) -> None:
    """Reconstruct a study. Several files are its phases, in the order given."""
    _check_server_options(server, bundle, backend, engines)
    extras = also.replace(",", " ").split()
    check_extras(extras, voxel_mm)
    _check_inputs_survive(inputs, output)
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
        else myofield.Reconstructor(bundle=bundle, backend=backend, engines=engines)
    )
    _write(engine.reconstruct(study, phases=phases), output, extras=extras, voxel_mm=voxel_mm)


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
    engines: EnginesOption = None,
) -> None:
    """Serve myofield.v1.ReconstructionService until interrupted."""
    from myofield.service.server import serving

    reconstructor = myofield.Reconstructor(bundle=bundle, backend=backend, engines=engines)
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


@app.command()
def bench(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the tables, JSON and plot.")
    ] = Path("bench"),
    server: ServerOption = None,
    backend: Annotated[str | None, typer.Option(help="Just this backend, and not all.")] = None,
    sizes: Annotated[str, typer.Option(help="Which studies to time.")] = "small,usual,dicom,large",
    calls: Annotated[int, typer.Option(min=1, help="Timed calls for each study.")] = 30,
    clients: Annotated[int, typer.Option(min=1, help="Callers at once, for throughput.")] = 4,
    bundle: BundleOption = None,
    engines: EnginesOption = None,
) -> None:
    """Measure latency, throughput and memory on every backend that runs here, or on a server."""
    from myofield.bench import Plan, Target, run_benchmark, write_benchmark
    from myofield.bench.studies import SIZES

    _check_server_options(server, bundle, backend, engines)
    asked = {size.strip() for size in sizes.split(",")}
    if not asked <= SIZES.keys():
        raise InputError(f"--sizes takes some of {','.join(SIZES)}, not '{sizes}'")
    names = [backend or "auto"] if backend or server else BACKENDS
    plan = Plan(tuple(size for size in SIZES if size in asked), calls, clients)
    results = run_benchmark([Target(name, server, bundle, engines) for name in names], plan)
    typer.echo(f"{write_benchmark(results, output)}\nWrote {output}")


@engines_app.command()
def build(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder, in place of the user's cache.")
    ] = None,
    bundle: BundleOption = None,
    backend: Annotated[str, typer.Option(help="auto, tensorrt or tensorrt-rtx.")] = "auto",
) -> None:
    """Build the engine of each graph in the bundle, so that no start-up has to."""
    from myofield.backends.engines import EngineCache, installed_backends
    from myofield.bundle import DEFAULT_BUNDLE, load_bundle

    usable = [name for name in installed_backends() if backend in ("auto", name)]
    if not usable:
        raise BackendError(
            f"no TensorRT for --backend {backend}: install myofield with its 'tensorrt' or "
            "'tensorrt-rtx' extra"
        )
    cache = EngineCache(load_bundle(bundle or DEFAULT_BUNDLE), usable[0], output)
    for graph in cache.bundle.graphs:
        typer.echo(cache.file(graph))


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or it prints its own line beside our error
    run_app(app)
