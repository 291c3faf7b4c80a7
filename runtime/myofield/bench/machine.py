"""The hardware, the libraries and the memory in use."""

import os
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

LIBRARIES = ("myofield", "numpy", "grpcio", "onnxruntime", "cupy", "tensorrt")


def _nvidia_smi(fields: str) -> list[str]:
    """A line for each GPU. Asking CUDA would take device memory before it had been measured."""
    if not (program := shutil.which("nvidia-smi")):
        return []
    command = [program, f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return [] if answer.returncode else answer.stdout.splitlines()


def device_memory_mb() -> float | None:
    """In use by all processes on all GPUs."""
    used = [int(line) for line in _nvidia_smi("memory.used") if line.strip().isdecimal()]
    return sum(used) * 2**20 / 1e6 if used else None


def peak_host_memory_mb(process: int | str = "self") -> float:
    """Of this process; on Linux, of any by its id."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # getrusage would count the parent's peak as well
        status = Path(f"/proc/{process}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _processor() -> str:
    if sys.platform != "linux":
        return platform.processor()
    name = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return name.strip("\t :") or platform.machine()


def describe_machine() -> dict[str, str]:
    versions = {
        d.name: metadata.version(d.name)
        for d in metadata.distributions()
        if d.name.startswith(LIBRARIES)
    }
    return {
        "processor": f"{_processor()}, {os.cpu_count()} cores",
        "GPU and driver": "; ".join(_nvidia_smi("name,driver_version")) or "none",
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "libraries": ", ".join(f"{name} {version}" for name, version in sorted(versions.items())),
    }
