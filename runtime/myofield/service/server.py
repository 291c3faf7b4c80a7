"""The gRPC server."""

import ipaddress
import logging
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from myofield.errors import InputError, ServerError
from myofield.reconstructor import Reconstructor
from myofield.service.wire import MOST_REQUEST_BYTES, decode_study, encode_response
from myofield.v1 import reconstruction_pb2 as pb
from myofield.v1 import reconstruction_pb2_grpc as rpc

WORKERS = 2
"""One reconstructs, on every core, while the other unpacks or packs."""
MOST_WAITING = 64
GRACE_SECONDS = 30

logger = logging.getLogger(__name__)


class _Service(rpc.ReconstructionServiceServicer):
    def __init__(self, reconstructor: Reconstructor) -> None:
        self._reconstructor = reconstructor

    def _answer(self, request: pb.ReconstructRequest) -> pb.ReconstructResponse:
        phases = request.phases if request.HasField("phases") else None
        result = self._reconstructor.reconstruct(decode_study(request.study), phases=phases)
        response = encode_response(result)
        if result.source and not request.omit_dicom_results:
            from myofield.write.dicom import dicom_results  # highdicom is slow to import

            for name, content in dicom_results(result, result.source):
                response.dicom_results.add(name=name, content=content)
        return response

    def Reconstruct(  # noqa: N802
        self, request: pb.ReconstructRequest, context: grpc.ServicerContext
    ) -> pb.ReconstructResponse:
        try:
            return self._answer(request)
        except InputError as error:
            code, message = grpc.StatusCode.INVALID_ARGUMENT, str(error)
        except Exception as error:
            # An exception's message can quote patient data; its type and place cannot.
            logger.error(
                "%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            )
            code, message = grpc.StatusCode.INTERNAL, "the server failed; its log says where"
        context.abort(code, message)
        raise AssertionError("abort does not return")


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


@contextmanager
def serving(
    reconstructor: Reconstructor, listen: str = "127.0.0.1:0", *, allow_remote: bool = False
) -> Iterator[str]:
    """Serve until the block ends, then finish the calls in hand. Yields the address bound.

    The connection is not encrypted, so any host but loopback needs `allow_remote`.
    """
    host, _, port = listen.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ServerError(f"'{listen}' is not HOST:PORT")
    if not allow_remote and not _is_loopback(host):
        raise ServerError(
            f"{host} is not loopback, and studies would travel unencrypted: "
            "add --allow-remote to accept that"
        )
    # Linux would otherwise let a second server share the port, and take some of the calls.
    options = [("grpc.max_receive_message_length", MOST_REQUEST_BYTES), ("grpc.so_reuseport", 0)]
    server = grpc.server(
        ThreadPoolExecutor(WORKERS), options=options, maximum_concurrent_rpcs=WORKERS + MOST_WAITING
    )
    rpc.add_ReconstructionServiceServicer_to_server(_Service(reconstructor), server)
    try:
        bound = server.add_insecure_port(listen)
    except RuntimeError as error:
        raise ServerError(
            f"cannot listen on {listen}: it is in use, or not this machine's"
        ) from error
    server.start()
    try:
        yield f"{host}:{bound}"
    finally:
        server.stop(GRACE_SECONDS).wait()
