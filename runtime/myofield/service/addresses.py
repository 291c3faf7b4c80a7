"""Where a server may listen."""

import ipaddress

from myofield.errors import ServerError


def host_and_port(address: str, *, may_be_remote: bool, risk: str) -> tuple[str, int]:
    """Split HOST:PORT. A host beyond loopback is refused for its `risk`, unless allowed."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ServerError(f"'{address}' is not HOST:PORT")
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        is_loopback = False
    if not (is_loopback or may_be_remote):
        raise ServerError(f"{host} is not loopback, and {risk}: add --allow-remote to accept that")
    return host, int(port)
