"""Certificates and keys, as PEM files."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from myofield.errors import ServerError


@dataclass(frozen=True)
class Tls:
    """One side's own certificate and key, and the authority that the other side's must be from.

    A server with an `authority` requires certificates of its clients. A client without one trusts
    the system's authorities. The files are read when a server or a client starts, which raises
    `ServerError` if one cannot be read, or a certificate has no key.

    Attributes:
        certificate: The PEM file of this side's certificate.
        key: The PEM file of that certificate's private key.
        authority: The PEM file of the certificates that this side trusts.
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
        """Read the files as a server's credentials."""
        certificate, key, authority = self._read()
        if not (certificate and key) or authority == b"":
            raise ServerError("a server's TLS needs a certificate and a key, and no empty file")
        return grpc.ssl_server_credentials([(key, certificate)], authority, authority is not None)

    def context(self, *, server: bool) -> ssl.SSLContext:
        """Read the files for a protocol that uses Python's own TLS."""
        self.for_server() if server else self.for_client()  # the same checks
        purpose = ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH
        try:
            context = ssl.create_default_context(purpose, cafile=self.authority)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key)
        except ssl.SSLError as error:
            raise ServerError("a TLS certificate or key is not valid") from error
        if self.authority:
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def for_client(self) -> grpc.ChannelCredentials:
        """Read the files as a client's credentials."""
        certificate, key, authority = self._read()
        return grpc.ssl_channel_credentials(authority, key, certificate)
