"""The `myofield` command. Heavy libraries load inside the commands that need them."""

import os

from myofield.cli import deployment, motion, studies
from myofield.system.console import new_app, run_app

app = new_app()
for command in (
    *(studies.reconstruct, studies.cohort, motion.mesh, motion.track, motion.displacement),
    *(deployment.serve, deployment.describe, studies.demo, deployment.bench),
):
    app.command()(command)
engines_app = new_app()
engines_app.command()(deployment.build)
app.add_typer(engines_app, name="engines", help="TensorRT engines.")


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # or it prints its own line beside our error
    run_app(app)
