"""`myofield bench`: latency, throughput and memory."""

from myofield.bench.running import run_benchmark, write_benchmark
from myofield.bench.timing import Plan, Target

__all__ = ["Plan", "Target", "run_benchmark", "write_benchmark"]
