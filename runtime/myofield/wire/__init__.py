"""Our types as protobuf messages, for the service and for saved models."""
