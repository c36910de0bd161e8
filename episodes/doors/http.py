"""One request and its reply, with nothing in between that a step does not need."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus
from typing import TypeVar

import msgspec
from django.conf import settings
from starlette.types import Message, Receive, Scope, Send

from accounts import tokens
from accounts.decoding import decode
from nodes import tallies
from rollyard import HubError

logger = logging.getLogger(__name__)

Body = TypeVar("Body")
Result = TypeVar("Result")
Headers = list[tuple[bytes, bytes]]

_JSON = b"content-type", b"application/json"
_COME_BACK = [(b"retry-after", b"1")]
EXTRA_HEADERS: dict[str, Headers] = {
    "unauthenticated": [(b"www-authenticate", b"Bearer")],
    "world_busy": _COME_BACK,
    "starting": [(b"x-backend-state", b"starting"), *_COME_BACK],
}


class ClientLeft(Exception):
    pass


class Exchange:
    __slots__ = ("_body", "_receive", "_scope", "headers", "method", "path", "query", "send")

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self.query: bytes = scope["query_string"]
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.send = send
        self._scope = scope
        self._receive = receive
        self._body: bytes | None = None

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    @property
    def target(self) -> str:
        """The path and query, as they were sent."""
        target: bytes = self._scope["raw_path"] + (b"?" + self.query if self.query else b"")
        return target.decode("latin-1")

    @property
    def forwarded(self) -> bool:
        """Whether another gateway sent it, which is known by the port that it came to.

        A worker comes there too, and names that as the host. A gateway keeps its caller's.
        """
        own = str(settings.GATEWAY_ADDRESS)
        return own.endswith(f":{self._scope['server'][1]}") and self.header(b"host") != own

    @property
    def key(self) -> str:
        return tokens.key_from(self.header(b"authorization"), self.header(b"x-api-key"))

    async def read(self, shape: type[Body], *, mend: bool = False) -> Body:
        """The body. With `mend`, also what Python writes as JSON and is not, such as NaN."""
        return decode(await self.content() or b"{}", shape, mend=mend)

    async def reply(
        self, document: object, status: int = 200, extra: Headers | None = None
    ) -> None:
        body = msgspec.json.encode(document)
        headers = [_JSON, (b"content-length", b"%d" % len(body)), *(extra or ())]
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self.send({"type": "http.response.body", "body": body})

    async def reply_in_parts(self, parts: AsyncIterator[bytes]) -> None:
        """One JSON document, too large to hold or to encode between two steps."""
        await self.send({"type": "http.response.start", "status": 200, "headers": [_JSON]})
        async for part in parts:
            await self.send({"type": "http.response.body", "body": part, "more_body": True})
            await asyncio.sleep(0)
        await self.send({"type": "http.response.body"})

    async def refuse(self, error: HubError) -> None:
        if error.status != HTTPStatus.MISDIRECTED_REQUEST:  # No caller sees that one.
            tallies.REFUSALS.add(error.code)
        await self.reply(error.as_json(), error.status, headers_of(error))

    async def give_up(self, error: HubError) -> None:
        """Refuse a request whose work goes on. What that would have replied is dropped."""
        await self.refuse(error)
        self.send = _drop

    async def serve(self, handler: Callable[["Exchange"], Awaitable[None]]) -> None:
        try:
            await handler(self)
        except HubError as error:
            await self.refuse(error)
        except ClientLeft:
            pass
        except asyncio.CancelledError:  # Only a gateway that is stopping does this.
            # A stream that has begun is just cut, so that its client resumes with the next one.
            with contextlib.suppress(RuntimeError):
                await self.refuse(HubError(503, "stopping", "The hub is stopping.", "Try again."))
        except Exception:
            logger.exception("%s %s failed", self.method, self.path)
            await self.refuse(internal_error())

    async def content(self) -> bytes:
        if self._body is None:
            self._body = await self._receive_body()
        return self._body

    async def unless_left(self, work: Awaitable[Result]) -> Result:
        """Cancel the work if the client hangs up, which is all that can follow the body."""
        await self.content()
        working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
            if leaving.done():
                raise ClientLeft
            return working.result()
        finally:
            working.cancel()
            leaving.cancel()

    async def _receive_body(self) -> bytes:
        largest = settings.LARGEST_REQUEST_BYTES
        if int(self.headers.get(b"content-length", 0)) > largest:
            raise too_large(largest)
        chunks, size, more = [], 0, True
        while more:
            message = await self._receive()
            if message["type"] != "http.request":
                raise ClientLeft
            chunks.append(message.get("body", b""))
            more = message.get("more_body", False)
            if (size := size + len(chunks[-1])) > largest:
                raise too_large(largest)
        return b"".join(chunks)


async def _drop(message: Message) -> None:
    pass


def headers_of(error: HubError) -> Headers | None:
    return EXTRA_HEADERS.get(error.code, _COME_BACK if error.status in (429, 503) else None)


def too_large(largest: int) -> HubError:
    detail = f"The request is larger than the limit of {largest:,} bytes."
    return HubError(413, "too_large", detail, "Send less, or ask the operator to raise the limit.")


def internal_error() -> HubError:
    return HubError(500, "internal", "The hub failed. Its operator's log has the cause.")
