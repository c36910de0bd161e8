"""Server-sent events, framed so that both clients read back exactly what was sent."""

import asyncio
from collections.abc import Awaitable

from starlette.types import Send

SLICE = 4096
PING_SECONDS = 10

_START = {
    "type": "http.response.start",
    "status": 200,
    "headers": [
        (b"content-type", b"text/event-stream; charset=utf-8"),
        (b"cache-control", b"no-cache"),
        (b"x-accel-buffering", b"no"),
    ],
}


def token(value: str) -> bytes:
    return _event("task_id", value)


def result(document: bytes) -> bytes:
    if len(document) <= SLICE:
        return b"event: end\ndata: %b\n\n" % document
    text = document.decode()  # Sliced by character: clients decode each line alone.
    slices = [_protect(text[start : start + SLICE]) for start in range(0, len(text), SLICE)]
    return b"".join([*(_event("chunk", part) for part in slices[:-1]), _event("end", slices[-1])])


def error(text: str) -> bytes:
    return _event("error", "\ndata: ".join(text.splitlines()))


async def reply(send: Send, events: bytes) -> None:
    await send(_START)
    await send({"type": "http.response.body", "body": events})


async def stream(send: Send, resume_token: str, outcome: Awaitable[bytes]) -> None:
    """Send the token before the work begins, so that a client that is cut off can resume."""
    await send(_START)
    await send({"type": "http.response.body", "body": token(resume_token), "more_body": True})
    pinger = _Pinger(send)
    try:
        events = await outcome
    finally:
        pinger.stop()
    await send({"type": "http.response.body", "body": events})


class _Pinger:
    """Clients give up on a stream after 30 silent seconds. Most end too soon to need a task."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._pending: asyncio.TimerHandle | asyncio.Task[None]
        self._pending = asyncio.get_running_loop().call_later(PING_SECONDS, self._begin)

    def stop(self) -> None:
        self._pending.cancel()

    def _begin(self) -> None:
        self._pending = asyncio.create_task(self._ping())

    async def _ping(self) -> None:
        while True:
            await self._send(
                {"type": "http.response.body", "body": b": ping\n\n", "more_body": True}
            )
            await asyncio.sleep(PING_SECONDS)


def _event(name: str, data: str) -> bytes:
    return f"event: {name}\ndata: {data}\n\n".encode()


def _protect(part: str) -> str:
    """Clients strip leading white space from every line.

    Compact JSON has it only inside strings, where an escape means the same.
    """
    return f"\\u{ord(part[0]):04x}{part[1:]}" if part[0].isspace() else part
