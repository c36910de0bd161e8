"""A template that starts a container where another would fork, and speaks the same protocol."""

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import docker
import docker.errors

from sandboxes.containers import engine, plans
from sandboxes.containers.plans import Plan
from sandboxes.runner import wire

MOST_THREADS = 100_000  # One waits for each container.


class Template:
    def __init__(self, client: docker.APIClient, plan: Plan) -> None:
        self.client = client
        self.plan = plan
        self.gateways: set[socket.socket] = set()
        # For each episode, the order to kill it.
        self.dooms: dict[bytes, asyncio.Future[None]] = {}
        self.starts = asyncio.Semaphore(plans.STARTS_AT_ONCE)
        self.episodes: set[asyncio.Task[None]] = set()
        self.stirred = asyncio.Event()
        self.trouble: BaseException | None = None

    async def serve(self) -> None:
        """Take orders until there has been no episode for a while, or the engine is lost."""
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(MOST_THREADS))
        listener = socket.socket(fileno=self.plan.orders.listener_fd)
        loop.add_reader(listener, self._greet, listener)
        with contextlib.suppress(TimeoutError):
            while not self.trouble:
                self.stirred.clear()
                async with asyncio.timeout(
                    None if self.episodes else self.plan.orders.idle_seconds
                ):
                    await self.stirred.wait()
            raise self.trouble

    def _greet(self, listener: socket.socket) -> None:
        gateway, _ = listener.accept()
        self.gateways.add(gateway)
        asyncio.get_running_loop().add_reader(gateway, self._obey, gateway)
        with contextlib.suppress(OSError):
            gateway.sendall(wire.READY)
        self.stirred.set()

    def _obey(self, gateway: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        if not (received := wire.receive_order(gateway)):
            loop.remove_reader(gateway)
            self.gateways.remove(gateway)
            gateway.close()
            return
        order, name, fds = received
        if (doom := self.dooms.get(name)) and not doom.done():  # Its successor may come first.
            doom.set_result(None)
        if order == wire.FORK:
            self.dooms[name] = doom = loop.create_future()
            episode = loop.create_task(self._play(name, socket.socket(fileno=fds.pop(0)), doom))
            self.episodes.add(episode)
            episode.add_done_callback(self._forget)
        for fd in fds:  # A control group, where the engine makes its own.
            os.close(fd)
        self.stirred.set()

    def _forget(self, episode: asyncio.Task[None]) -> None:
        self.episodes.remove(episode)
        self.trouble = self.trouble or episode.exception()
        self.stirred.set()

    async def _play(self, name: bytes, listener: socket.socket, doom: asyncio.Future[None]) -> None:
        container, code = "", wire.COULD_NOT_START
        refused = contextlib.suppress(OSError)  # By the engine too: the SDK's errors are these.
        with listener, refused, engine.silence_reported(), plans.door(self.plan) as door:
            async with self.starts:
                if not doom.done():
                    container = await asyncio.to_thread(self._create, door, name)
                    await asyncio.to_thread(self.client.start, container)
            code = await self._attend(container, door, listener, doom)
        self._report_end(name, doom, code)
        if container:
            await asyncio.to_thread(engine.remove, self.client, container)

    def _create(self, door: socket.socket, name: bytes) -> str:
        episode = name[-32:].decode()  # Its id, after its gateway's number.
        try:
            return plans.create(self.client, self.plan, self.plan.orders, door, episode)
        except docker.errors.ImageNotFound as error:
            raise engine.EngineDown from error  # The next template has it loaded again.

    async def _attend(
        self,
        container: str,
        door: socket.socket,
        listener: socket.socket,
        doom: asyncio.Future[None],
    ) -> int:
        if not container:
            return -signal.SIGKILL
        ushering = asyncio.create_task(_usher(door, listener))
        ended = asyncio.create_task(asyncio.to_thread(plans.wait, self.client, container))
        either: list[asyncio.Future[Any]] = [ended, doom]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not ended.done():
                with contextlib.suppress(docker.errors.APIError):  # It has just ended.
                    await asyncio.to_thread(self.client.kill, container)
            return await ended
        finally:
            ushering.cancel()
            await asyncio.wait([ushering])

    def _report_end(self, name: bytes, doom: asyncio.Future[None], code: int) -> None:
        if self.dooms.get(name) is not doom:  # It has a successor.
            return
        del self.dooms[name]
        for gateway in self.gateways:
            with contextlib.suppress(OSError):
                gateway.sendall(wire.NOTICE.pack(name, code))


async def _usher(door: socket.socket, listener: socket.socket) -> None:
    """Hand the runner each gateway's connection, so that no step passes through the keeper.

    gVisor lets a connected socket in, and not a listening one.
    """
    loop = asyncio.get_running_loop()
    door.setblocking(False)
    listener.setblocking(False)
    with (await loop.sock_accept(door))[0] as runner, _lifeline(runner):
        door.close()  # Before any of the author's code has run.
        while True:
            with (await loop.sock_accept(listener))[0] as connection, contextlib.suppress(OSError):
                connection.setblocking(True)
                socket.send_fds(runner, [b"\0"], [connection.fileno()])


@contextlib.contextmanager
def _lifeline(runner: socket.socket) -> Iterator[None]:
    """A pipe for each, since one can signal only a single owner."""
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb"):
        with os.fdopen(reader, "rb"), contextlib.suppress(OSError):
            socket.send_fds(runner, [b"\0"], [reader])
        yield
