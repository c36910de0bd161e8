"""The form of a model's URL."""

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
