"""The gateways' sockets. The supervisor holds them, so connections wait out a restart."""

import contextlib
import socket
from collections.abc import Iterator
from typing import NamedTuple

import click
from django.conf import settings

from hub import places
from nodes import addresses
from nodes.models import Role


class Listeners(NamedTuple):
    """One gateway's: the node's public socket, and one of its own for the other gateways."""

    fds: tuple[int, ...]
    address: str = ""

    @property
    def variable(self) -> tuple[str, str]:
        return "ROLLYARD_GATEWAY_ADDRESS", self.address


@contextlib.contextmanager
def for_gateways() -> Iterator[list[Listeners]]:
    with contextlib.ExitStack() as held:
        yield list(_open(held)) if Role.WEB in settings.NODE_ROLES else []


def _open(held: contextlib.ExitStack) -> Iterator[Listeners]:
    public = held.enter_context(_listen(settings.HOST, settings.PORT, "--host or --port"))
    if not settings.HAS_PEERS:
        yield Listeners((public.fileno(),))
        return
    host = _own_address()
    for number in range(settings.GATEWAYS):
        port = settings.NODE_PORT and settings.NODE_PORT + number
        own = held.enter_context(_listen(host, port, "ROLLYARD_NODE_ADDRESS or ROLLYARD_NODE_PORT"))
        yield Listeners((public.fileno(), own.fileno()), places.address(*own.getsockname()[:2]))


def _own_address() -> str:
    """Where the other gateways reach this node."""
    if settings.NODE_ADDRESS in places.EVERYWHERE:
        raise click.ClickException("ROLLYARD_NODE_ADDRESS must be one address of this machine.")
    if settings.NODE_ADDRESS:
        return str(settings.NODE_ADDRESS)
    if not settings.SHARED_DATABASE:
        return "127.0.0.1"
    return addresses.facing_the_database() if settings.HOST in places.EVERYWHERE else settings.HOST


def _listen(host: str, port: int, remedy: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        raise click.ClickException(
            f"Cannot listen on {host}:{port}: {error.strerror}. "
            f"Choose another address with {remedy}."
        ) from None
