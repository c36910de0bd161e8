"""A body that a view reads as it arrives. Django would first copy all of it to a temporary file."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rollyard import HubError

LONGEST_SILENCE_SECONDS = 120


async def serve(django: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    """The view finds it in its request's scope, as `body`."""
    messages = asyncio.Queue[Message]()
    messages.put_nowait({"type": "http.request"})  # Django then waits for a hang-up, in vain.
    await django({**scope, "body": Body(receive)}, messages.get, send)


class Body:
    """Made on the event loop, and read in a view's thread."""

    def __init__(self, receive: Receive) -> None:
        self._receive, self._loop = receive, asyncio.get_running_loop()
        self._held, self._has_more = bytearray(), True

    def read(self, size: int) -> bytes:
        if self._has_more and len(self._held) < size:
            asyncio.run_coroutine_threadsafe(self._fill(size), self._loop).result()
        piece = bytes(self._held[:size])
        del self._held[:size]
        return piece

    async def _fill(self, size: int) -> None:
        while self._has_more and len(self._held) < size:
            try:
                async with asyncio.timeout(LONGEST_SILENCE_SECONDS):
                    message = await self._receive()
            except TimeoutError:
                raise _broken_off() from None
            if message["type"] != "http.request":
                raise _broken_off()
            self._held += message.get("body", b"")
            self._has_more = message.get("more_body", False)


def _broken_off() -> HubError:
    return HubError(400, "malformed", "The body broke off before its end.", "Send it again.")
