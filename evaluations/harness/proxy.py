"""Chat completions through a recording's public route, failing as a direct call would."""

import asyncio

import aiohttp
import msgspec

from inference.shapes import ContextFull, Json
from recordings import faults
from rollyard import HubError
from rollyard._client import background, retries
from rollyard._client.connection import CONNECT_SECONDS, Connection, Setback, encode
from rollyard.errors import UNREACHABLE

SECONDS_BETWEEN_LOOKS = 1
# None on the reply: a call may wait long for its turn, and the hub applies the model's own.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS)


class Proxy:
    """It goes where the connection does, since `base_url` may not resolve from a worker."""

    def __init__(self, connection: Connection, opened: Json) -> None:
        self._connection = connection
        self._path = f"/recordings/{opened['id']}/v1/chat/completions"
        self._headers = {"Authorization": f"Bearer {opened['api_key']}", faults.HANDLED: "true"}

    async def complete(self, request: Json) -> Json:
        """Raises `ModelFailed`, whose retries the hub has spent, or `HubError`."""
        body = encode(request)
        return await background.run(self._connection.outlast(lambda: self._try(body)))

    async def _try(self, body: bytes) -> Json:
        """A machine that loses power closes nothing, so a call is given up with its gateway."""
        url = self._connection.url
        call = asyncio.create_task(self._send(url, body))
        try:
            while self._connection.url == url and not call.done():
                await asyncio.wait([call], timeout=SECONDS_BETWEEN_LOOKS)
            if not call.done():
                raise _unreachable(url)
            return call.result()
        finally:
            call.cancel()

    async def _send(self, url: str, body: bytes) -> Json:
        try:
            async with background.current().session.post(
                url + self._path,
                data=body,
                headers=self._headers,
                proxy=self._connection._proxy,
                timeout=_TIMEOUT,
                allow_redirects=False,
            ) as response:
                document = msgspec.json.decode(await response.read(), type=Json)
        except (aiohttp.ClientError, OSError, msgspec.DecodeError):
            raise _unreachable(url) from None
        if response.status != 200:
            raise _error(response.status, document)
        return document


def _error(status: int, body: Json) -> Exception:
    error = HubError(status, body.get("code", ""), body.get("detail", ""), body.get("hint", ""))
    if error.code == faults.CODE:
        return faults.failure(body)
    if error.code == "context_length_exceeded":
        return ContextFull(error.detail)
    return Setback(error) if status in retries.PASSING_STATUSES else error


def _unreachable(url: str) -> Setback:
    return Setback(HubError(0, UNREACHABLE, f"The hub at {url} did not answer a model call."))
