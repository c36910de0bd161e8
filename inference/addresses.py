"""The form of a model's URL."""

import contextlib
import ipaddress

from yarl import URL

from accounts import outbound
from rollyard import HubError


def tidied(text: str) -> str:
    """The errors do not quote it, since it may hold a key."""
    url = outbound.parse(text, "Give one like https://api.example.com/v1.")
    if url.user or url.password or url.query_string or url.fragment:
        detail = "`url`: It may hold no user, password, query or fragment."
        raise HubError(422, "invalid", detail, "Give a key as `key`, which is kept secret.")
    return str(url).rstrip("/").removesuffix("/chat/completions")


def same_origin(one: str, other: str) -> bool:
    first, second = ((url.scheme, url.raw_host, url.port) for url in (URL(one), URL(other)))
    return first == second


def same_server(one: str, other: str) -> bool:
    """As far as the text shows. This machine has several names."""
    return _server(one) == _server(other)


def _server(text: str) -> tuple[str, int | None]:
    host = ((url := URL(text)).raw_host or "").rstrip(".")
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(host)
        host = "localhost" if address.is_loopback or address.is_unspecified else str(address)
    return host, url.port
