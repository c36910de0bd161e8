"""Requests to a URL that a user typed, and the two moments at which its address is checked."""

from __future__ import annotations

import errno
import socket
from typing import TYPE_CHECKING, Any

from django.conf import settings
from yarl import URL

from accounts import networks
from rollyard import HubError, __version__

if TYPE_CHECKING:
    import aiohttp

HOW_TO_ALLOW = "The hub's operator can allow it with ROLLYARD_MODEL_NETWORKS."
CONNECT_SECONDS = 20
# Under the 5 s after which uvicorn, and so vLLM, hangs up on an idle connection.
IDLE_SECONDS = 4


def parse(text: str, hint: str) -> URL:
    """The error does not quote it, since it may hold a key."""
    try:
        url = URL(text.strip())
        is_whole = url.scheme in ("http", "https") and url.host and url.port
        (url.raw_host or "").encode("idna")
    except (ValueError, IndexError):
        is_whole = False
    if not is_whole or not text.strip().isprintable() or " " in text.strip():
        raise HubError(422, "invalid", "`url`: This is not an http or https URL.", hint)
    return url


def require_allowed(url: str) -> None:
    """A courtesy. A name may resolve otherwise later, so `open_socket` is what guards."""
    host = URL(url).raw_host
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return
    if not any(_is_allowed(str(entry[4][0])) for entry in found):
        raise HubError(422, "address_refused", refusal(url), HOW_TO_ALLOW)


def refusal(url: str) -> str:
    return f"{URL(url).host} is not a public address, so this hub does not call it."


def new_session(*, guarded: bool = True) -> aiohttp.ClientSession:
    """A proxy would connect for the hub, unchecked, and a cookie would pass between owners."""
    import aiohttp  # Only now, so that a worker which calls nobody does without it.

    connector = aiohttp.TCPConnector(
        limit=0, keepalive_timeout=IDLE_SECONDS, socket_factory=open_socket if guarded else None
    )
    return aiohttp.ClientSession(
        connector=connector,
        trust_env=False,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
        headers={"User-Agent": f"rollyard/{__version__}", "Content-Type": "application/json"},
    )


def open_socket(entry: tuple[Any, ...]) -> socket.socket:
    """For one entry of `getaddrinfo`: the very address that is connected to next."""
    family, kind, protocol, _, address = entry
    if not _is_allowed(address[0]):
        raise PermissionError(errno.EACCES, "The address is not allowed")
    return socket.socket(family, kind, protocol)


def _is_allowed(address: str) -> bool:
    return networks.allows(address, networks.parse(settings.MODEL_NETWORKS))
