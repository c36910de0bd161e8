"""A template whose episodes are workstations. With no runner inside, it answers for each."""

import asyncio
import contextlib
import signal
import socket
from typing import Any

import msgspec

from sandboxes.containers import engine, serving
from sandboxes.containers.workstations.container import WEIGHING_SECONDS, Broken, Lost, Workstation
from sandboxes.runner import wire
from sandboxes.runner.wire import Json


class Template(serving.Template):
    async def _play(self, name: bytes, listener: socket.socket, doom: asyncio.Future[None]) -> None:
        attendant = Attendant(self, name[-32:].decode())
        with listener:
            served = asyncio.create_task(attendant.serve(listener))
            either: list[asyncio.Future[Any]] = [served, doom]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            served.cancel()
            await asyncio.wait([served])
        self._report_end(name, doom, -signal.SIGKILL if served.cancelled() else served.result())
        await attendant.clear_up()


class Attendant:
    """Speaks for one workstation as a runner does for a sandbox for commands."""

    def __init__(self, template: Template, name: str) -> None:
        self._template, self._name = template, name
        self._workstation = Workstation(template.client, template.plan)
        self._last: tuple[int, Json] = 0, {}
        self._work: asyncio.Future[Json] | None = None

    async def serve(self, listener: socket.socket) -> int:
        """One gateway after another. Gives the exit code that a runner would have had."""
        weighing = asyncio.create_task(self._keep_weighing())
        listener.setblocking(False)
        try:
            while True:
                async with asyncio.timeout(self._template.plan.orders.orphan_seconds):
                    connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
                    await self._converse(connection)
                    return 0
        except (TimeoutError, Lost):
            return -signal.SIGKILL
        finally:
            weighing.cancel()

    async def clear_up(self) -> None:
        if self._work:  # It may be making the very container that is to be removed.
            await asyncio.gather(self._work, return_exceptions=True)
        with engine.silence_reported():
            await asyncio.to_thread(self._workstation.close)

    async def _converse(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection)
        with contextlib.closing(writer):
            while (request := await _receive(reader))["op"] != "close":
                self._work = asyncio.ensure_future(asyncio.to_thread(self._answer, request))
                writer.write(wire.frame(wire.encode(await asyncio.shield(self._work))))
                await writer.drain()

    def _answer(self, request: Json) -> Json:
        operations = {"wake": self._wake, "start": self._start, "work": self._work_on}
        try:
            return {"answer": operations[request["op"]](request)}
        except Broken as breakage:
            return _fault(str(breakage))
        except (AssertionError, KeyError, TypeError, ValueError, msgspec.MsgspecError) as error:
            return _fault(f"It was sent a malformed request: {error!r}")

    def _wake(self, request: Json) -> Json:
        self._workstation.create(self._name)
        return {}

    def _start(self, request: Json) -> Json:
        self._workstation.start()
        return {}

    def _work_on(self, request: Json) -> Json:
        """A new gateway may repeat the last errand, and gets the same answer."""
        if request["number"] != self._last[0]:
            self._last = request["number"], self._workstation.do(**request["request"])
        return self._last[1]

    async def _keep_weighing(self) -> None:
        while True:
            await asyncio.sleep(WEIGHING_SECONDS)
            await asyncio.to_thread(self._workstation.weigh)


async def _receive(reader: asyncio.StreamReader) -> Json:
    (length,) = wire.LENGTH.unpack(await reader.readexactly(wire.LENGTH.size))
    return msgspec.json.decode(await reader.readexactly(length), type=Json)


def _fault(detail: str) -> Json:
    return {"fault": {"kind": "crash", "detail": detail[:1000]}}
