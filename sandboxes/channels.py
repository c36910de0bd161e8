"""The gateway's line to one episode's process."""

import asyncio
from collections.abc import Callable

import msgspec

from sandboxes.runner import wire

_HEADER = wire.LENGTH.size


class ChannelError(Exception):
    """No reply will come."""


class Closed(ChannelError):
    pass


class TimedOut(ChannelError):
    pass


class Garbled(ChannelError):
    """The process sent what no runner would."""


class Channel(asyncio.Protocol):
    """One request, one reply. What comes back is untrusted, so it is only counted, not parsed."""

    _transport: asyncio.Transport

    def __init__(self, largest_reply: int) -> None:
        self.on_lost: Callable[[], None] | None = None
        self.error: ChannelError | None = None
        self._largest_reply = largest_reply
        self._loop = asyncio.get_running_loop()
        self._received = bytearray()
        self._reply: asyncio.Future[bytes] | None = None

    async def ask(self, request: object, seconds: float) -> bytes:
        if self.error:
            raise self.error
        self._reply = self._loop.create_future()
        self.tell(request)
        timer = self._loop.call_later(seconds, self._time_out, seconds)
        try:
            return await self._reply
        finally:
            timer.cancel()

    def tell(self, request: object) -> None:
        self._transport.write(wire.frame(msgspec.json.encode(request)))

    def close(self, error: ChannelError | None = None) -> None:
        if self.error:
            return
        self.error = error or Closed()
        self._transport.close()
        reply, self._reply = self._reply, None
        if reply and not reply.done():
            reply.set_exception(self.error)
        if self.on_lost:
            self.on_lost()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        if len(received) < _HEADER:
            return
        (length,) = wire.LENGTH.unpack_from(received)
        if self._reply is None or length > self._largest_reply or len(received) > _HEADER + length:
            self.close(Garbled("The episode's process broke the runner's protocol."))
        elif len(received) == _HEADER + length:
            reply, self._reply = self._reply, None
            if not reply.done():
                reply.set_result(bytes(received[_HEADER:]))
            received.clear()

    def _time_out(self, seconds: float) -> None:
        self.close(TimedOut(f"No answer came within {seconds:g} seconds."))
