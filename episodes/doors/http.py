"""One request and its reply, with nothing in between that a step does not need."""

import asyncio
import contextlib
import difflib
import json
import logging
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
import msgspec.inspect
from django.conf import settings
from starlette.types import Message, Receive, Scope, Send

from accounts import parsing, tokens
from nodes import tallies
from rollyard import HubError

logger = logging.getLogger(__name__)

Body = TypeVar("Body")
Result = TypeVar("Result")
Headers = list[tuple[bytes, bytes]]

# Deeper JSON overflows the stack of a parser further on, and that would look like a fault.
DEEPEST_BODY = 100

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


def too_deep() -> HubError:
    detail = f"The body is nested more than {DEEPEST_BODY} levels deep."
    return HubError(400, "malformed", detail, "Send what is deeper as a string.")


def internal_error() -> HubError:
    return HubError(500, "internal", "The hub failed. Its operator's log has the cause.")


def decode(content: bytes, shape: type[Body], *, mend: bool = False) -> Body:
    try:
        return _decode(content, shape)
    except HubError:
        if mend and (strict := mended(content)):
            return _decode(strict, shape)
        raise


def _decode(content: bytes, shape: type[Body]) -> Body:
    try:
        if content.count(b"[") + content.count(b"{") > DEEPEST_BODY:
            check_depth(msgspec.json.decode(content))
        return msgspec.json.decode(content, type=shape)
    except msgspec.ValidationError as error:
        detail = f"The request is not valid: {str(error)[:500].replace('`$.', '`')}."
        raise HubError(422, "invalid", detail, _advice(str(error), shape)) from None
    except ValueError as error:
        detail = f"The body is not valid JSON: {error}."
        raise HubError(400, "malformed", detail, "Send one JSON object, in UTF-8.") from None
    except RecursionError:
        raise too_deep() from None


def _advice(complaint: str, shape: type) -> str:
    if not (isinstance(shape, type) and issubclass(shape, msgspec.Struct)):
        return "/docs/api/ describes each request."
    complaint, _, path = complaint.partition(" - at `$")
    known = _innermost(msgspec.inspect.type_info(shape), re.findall(r"\w+", path))
    fields = {field.encode_name: field.required for field in known.fields}
    unknown = re.fullmatch(r"Object contains unknown field `([^`]{1,100})`", complaint)
    if unknown and (holder := _holder(known, unknown[1])):
        return f"Put it in `{holder}`."
    if unknown and (nearest := difflib.get_close_matches(unknown[1], fields, n=1)):
        return f"Did you mean `{nearest[0]}`?"
    return parsing.what_it_takes(fields)


def _holder(shape: Any, name: str) -> str | None:
    """The field whose own struct has this name, as `config` has `max_steps`."""
    for field in shape.fields:
        if any(inner.encode_name == name for inner in getattr(field.type, "fields", ())):
            return str(field.encode_name)
    return None


def _innermost(shape: Any, path: list[str]) -> Any:
    """The last struct on the way to a bad value, such as `config` or one of `calls`."""
    for name in path:
        inner = next((field.type for field in shape.fields if field.encode_name == name), None)
        inner = getattr(inner, "item_type", inner)
        kinds = getattr(inner, "types", [inner])  # A union has one struct at most.
        shape = next((k for k in kinds if isinstance(k, msgspec.inspect.StructType)), shape)
    return shape


def mended(content: bytes) -> bytes | None:
    """A model's arguments may hold anything, and that is for the tool to answer, not the hub.

    Numbers that JSON lacks become text, which pydantic reads back, and half a character a `?`.
    """

    def number(text: str) -> float | str:
        return value if math.isfinite(value := float(text)) else text

    try:
        document = json.loads(content.decode(), parse_constant=str, parse_float=number)
        return json.dumps(document, ensure_ascii=False).encode(errors="replace")
    except (ValueError, RecursionError):
        return None


def check_depth(document: Any) -> None:
    level = [document]
    for _ in range(DEEPEST_BODY + 1):
        if not (nested := [item for item in level if isinstance(item, dict | list)]):
            return
        level = [
            inner for item in nested for inner in (item.values() if type(item) is dict else item)
        ]
    raise RecursionError
