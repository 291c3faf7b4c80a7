"""A `myofield serve` in a process of its own, on loopback."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def server_process(
    *options: str, stderr: int = subprocess.DEVNULL
) -> Iterator[tuple[str, subprocess.Popen[str]]]:
    """Its address once it is ready, and the process. The backend is the CPU's unless named."""
    command = [sys.executable, "-m", "myofield", "serve", "--listen=127.0.0.1:0", "--backend=cpu"]
    with subprocess.Popen(
        [*command, *options], stdout=subprocess.PIPE, stderr=stderr, text=True
    ) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[2], process
        finally:
            process.terminate()
