"""One try at a call: a request out, and a completion or a `Refusal` back."""

import asyncio
import errno
import json
import os

import aiohttp

from accounts import outbound
from inference import refusals, replies
from inference.models import Model
from inference.refusals import Outlook, Refusal
from inference.shapes import Completion, Json

MOST_BYTES = 16 * 2**20
# A shorter key, such as vLLM's customary EMPTY, could be a word of an honest answer.
SHORTEST_HIDDEN = 16
HIDDEN = "[key]"


async def send(session: aiohttp.ClientSession, model: Model, key: str, body: Json) -> Completion:
    try:
        async with (
            asyncio.timeout(model.timeout),
            session.post(
                f"{model.url}/chat/completions",
                data=json.dumps(body, separators=(",", ":")).encode(),
                headers={"Authorization": f"Bearer {key}"} if key else {},
                allow_redirects=False,
            ) as response,
        ):
            content = await _content(response)
    except (aiohttp.ClientError, OSError) as error:
        raise _unanswered(model, error) from None
    if len(key) >= SHORTEST_HIDDEN:
        content = content.replace(key.encode(), HIDDEN.encode())
    return _read(model, response, content)


async def _content(response: aiohttp.ClientResponse) -> bytes:
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > MOST_BYTES:
            raise Refusal(f"sent a reply of over {MOST_BYTES // 2**20} MB", "final")
    return bytes(content)


def _read(model: Model, response: aiohttp.ClientResponse, content: bytes) -> Completion:
    if response.status != 200:
        raise refusals.of_reply(response.status, response.headers, content)
    try:
        document = replies.decode(content)
        if isinstance(document, dict) and document.get("error"):
            raise refusals.of_reply(200, response.headers, content)
        return replies.completion(document, model.input_price, model.output_price)
    except replies.Unreadable as flaw:
        outlook: Outlook = "final" if isinstance(flaw, replies.Withheld) else "passing"
        raise Refusal(f"sent a reply that {flaw}", outlook) from None


def _unanswered(model: Model, error: Exception) -> Refusal:
    """In the hub's words, since some of aiohttp's errors carry the request's headers."""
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
