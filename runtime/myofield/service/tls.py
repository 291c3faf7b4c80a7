"""Certificates and keys, as PEM files."""

from dataclasses import dataclass
from pathlib import Path

import grpc

from myofield.errors import ServerError


@dataclass(frozen=True)
class Tls:
    """One side's own certificate and key, and the authority that the other side's must be from.

    A server with an `authority` requires certificates of its clients. A client without one trusts
    the system's authorities.
    """

    certificate: str | Path | None = None
    key: str | Path | None = None
    authority: str | Path | None = None

    def _read(self) -> list[bytes | None]:
        if bool(self.certificate) != bool(self.key):
            raise ServerError("TLS needs a certificate and its key together")
        try:
            return [Path(file).read_bytes() if file else None for file in vars(self).values()]
        except OSError as error:
            raise ServerError(f"cannot read a TLS file: {error}") from error

    def for_server(self) -> grpc.ServerCredentials:
        certificate, key, authority = self._read()
        if not (certificate and key) or authority == b"":
            raise ServerError("a server's TLS needs a certificate and a key, and no empty file")
        return grpc.ssl_server_credentials([(key, certificate)], authority, authority is not None)

    def for_client(self) -> grpc.ChannelCredentials:
        certificate, key, authority = self._read()
        return grpc.ssl_channel_credentials(authority, key, certificate)
