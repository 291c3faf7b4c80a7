"""Checkpoints to ONNX graphs to a bundle, checked against torch."""
