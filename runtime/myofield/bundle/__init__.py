"""A bundle: the networks as ONNX graphs, their priors, and the forms of their inputs."""

from myofield.bundle.loading import GRAPHS

__all__ = ["GRAPHS"]
