"""Stubs that `protos/generate` writes from the proto."""
