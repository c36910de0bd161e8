"""One try at a call: a request out, and an answer or a `Refusal` back."""

from __future__ import annotations

import asyncio
import errno
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec
from msgspec import Raw

from accounts import outbound
from inference import refusals, replies
from inference.models import Model
from inference.refusals import Outlook, Refusal
from inference.shapes import Completion, Json

if TYPE_CHECKING:
    import aiohttp

MOST_BYTES = 16 * 2**20
# A shorter key, such as vLLM's customary EMPTY, could be a word of an honest answer.
SHORTEST_HIDDEN = 16
HIDDEN = "[key]"

Answer = TypeVar("Answer", covariant=True)
Hide = Callable[[str], str]


@dataclass(frozen=True)
class Call(Generic[Answer]):
    path: str  # From the model's URL.
    body: Json | None  # Without `model`. None makes it a GET.
    # Takes the reply, and what hides the key in a text. Raises `Unreadable` or `Refusal`.
    read: Callable[[bytes, Hide], Answer]
    # Fields that may be renamed or left out for an endpoint that refuses them.
    pliable: frozenset[str] = frozenset()
    most_bytes: int | None = None
    # The path goes on from before the URL's /v1.
    is_from_root: bool = False
    # For a route on which a refusal means something else than it usually does.
    mend: Callable[[Refusal], Refusal] = lambda refusal: refusal


def chat(model: Model, request: Json) -> Call[Completion]:
    def read(content: bytes, hide: Hide) -> Completion:
        # A key is ASCII, and Latin-1 gives back every other byte as it came.
        document = replies.decode(hide(content.decode("latin-1")).encode("latin-1"))
        if isinstance(document, dict) and document.get("error"):
            raise replies.Errored
        return replies.completion(document, model.input_price, model.output_price)

    return Call("/chat/completions", request, read, frozenset({"max_tokens", "seed"}))


async def send(
    session: aiohttp.ClientSession, model: Model, key: str, call: Call[Answer], body: Json | None
) -> Answer:
    import aiohttp

    base = model.url.removesuffix("/v1") if call.is_from_root else model.url
    try:
        async with (
            asyncio.timeout(model.timeout),
            session.request(
                "GET" if body is None else "POST",
                f"{base}{call.path}",
                data=None if body is None else _encode(body),
                headers={"Authorization": f"Bearer {key}"} if key else {},
                allow_redirects=False,
            ) as response,
        ):
            content = await _content(response, call.most_bytes or MOST_BYTES)
    except (aiohttp.ClientError, OSError) as error:
        raise _unanswered(model, error) from None
    return _read(call, response, content, key)


def _encode(body: Json) -> bytes:
    """msgspec refuses half of a surrogate pair, which a chat may hold, and json escapes."""
    fields = {
        name: value if isinstance(value, Raw) else Raw(json.dumps(value, separators=(",", ":")))
        for name, value in body.items()
    }
    return msgspec.json.encode(fields)


async def _content(response: aiohttp.ClientResponse, most: int) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > most:
            raise Refusal(f"sent a reply of over {most // 2**20} MB", "final")
    return bytes(content)


def _read(call: Call[Answer], response: aiohttp.ClientResponse, content: bytes, key: str) -> Answer:
    def hide(text: str) -> str:
        return text.replace(key, HIDDEN) if len(key) >= SHORTEST_HIDDEN else text

    if response.status != 200:
        raise call.mend(refusals.of_reply(response.status, response.headers, content))
    try:
        return call.read(content, hide)
    except replies.Errored:
        raise refusals.of_reply(200, response.headers, content) from None
    except replies.Unreadable as flaw:
        outlook: Outlook = "final" if isinstance(flaw, replies.Withheld) else "passing"
        raise Refusal(f"sent a reply that {flaw}", outlook) from None


def _unanswered(model: Model, error: Exception) -> Refusal:
    """In the hub's words, since some of aiohttp's errors carry the request's headers."""
    import aiohttp

    match error:
        case aiohttp.ConnectionTimeoutError():
            what = f"accepted no connection in {outbound.CONNECT_SECONDS} s"
            return Refusal(what, "passing", is_timeout=True)
        case TimeoutError():
            return Refusal(f"did not answer in {model.timeout:g} s", "passing", is_timeout=True)
        case aiohttp.ClientConnectorCertificateError():
            said = getattr(error.certificate_error, "verify_message", "")
            return Refusal("has a certificate that the hub does not trust", "lasting", said)
        case aiohttp.ClientSSLError():
            return Refusal("failed to agree on TLS", "passing", advice="Should its URL be http?")
        case aiohttp.ClientConnectorDNSError():
            return Refusal("has a host name that could not be resolved", "passing")
        case aiohttp.ClientConnectorError(errno=errno.EACCES):
            said = outbound.refusal(model.url)
            return Refusal("was not called", "lasting", said, outbound.HOW_TO_ALLOW)
        case aiohttp.ClientConnectorError():
            said = os.strerror(error.errno) if error.errno else ""
            return Refusal("could not be reached", "passing", said, "Is it running?")
        case aiohttp.InvalidURL():
            return Refusal("has a URL that cannot be called", "lasting")
    return Refusal("hung up before its reply was whole", "passing")
