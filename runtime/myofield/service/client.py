"""The gRPC client."""

from typing import Self

import grpc

from myofield.cycle import check_phase_count
from myofield.errors import InputError, ServerError
from myofield.reconstruction import Reconstruction
from myofield.service.wire import decode_response, encode_request
from myofield.study import Study
from myofield.v1 import reconstruction_pb2_grpc as rpc


class Client:
    """A connection to `myofield serve`, which gives the same results as a `Reconstructor`."""

    def __init__(self, address: str, *, timeout_s: float = 300) -> None:
        self.address, self.timeout_s = address, timeout_s
        # A proxy that is set for the web must not be sent patients' studies.
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        self._channel = grpc.insecure_channel(address, options)
        self._stub = rpc.ReconstructionServiceStub(self._channel)

    def reconstruct(self, study: Study, *, phases: int | None = None) -> Reconstruction:
        """As `Reconstructor.reconstruct`. Raises `ServerError` if the call itself fails."""
        if phases is not None:
            check_phase_count(phases, len(study.phases))
        try:
            response = self._stub.Reconstruct(encode_request(study, phases), timeout=self.timeout_s)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InputError(error.details()) from None
            raise ServerError(
                f"{self.address} gave {error.code().name}: {error.details()}"
            ) from None
        return decode_response(response).with_source(study.source)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
