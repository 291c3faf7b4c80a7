"""The gRPC server and its client: thin shells round `Reconstructor`."""
