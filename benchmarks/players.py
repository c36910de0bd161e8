"""A lean ORS client. It shares the machine with the servers, so it should take little of it."""

import asyncio
import json
import re
from typing import Any, Self

import httptools

from benchmarks.servers import Server

_EVENT = re.compile(rb"event: (\w+)\r?\ndata: ?([^\r\n]*)")
_ADD_ONE = b'{"name": "add", "input": {"amount": 1}}'


class Player(asyncio.Protocol):
    """One keep-alive connection, sending what the real clients send and checking each reply."""

    transport: Any
    reply: asyncio.Future[bytes]

    def __init__(self, server: Server) -> None:
        self.server = server
        self.parser = httptools.HttpResponseParser(self)
        self.body = b""
        self.headers = ""
        self.total = 0

    @classmethod
    async def connect(cls, server: Server) -> Self:
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(lambda: cls(server), "127.0.0.1", server.port))[1]

    async def start(self, index: int) -> None:
        self._use_headers({})
        sid = _events(await self._ask("POST", "/create_session", b"{}"))[b"task_id"]
        self._use_headers({"X-Session-ID": sid.decode()})
        task = {"env_name": self.server.env_name, "split": "train", "index": index}
        await self._ask("POST", "/create", json.dumps(task).encode())
        await self._ask("GET", f"{self.server.prefix}/prompt")
        self.total = 0

    async def add_one(self) -> dict[str, Any]:
        events = _events(await self._ask("POST", f"{self.server.prefix}/call", _ADD_ONE))
        output: dict[str, Any] = json.loads(events[b"end"])["output"]
        self.total += 1
        if output["blocks"][0]["text"] != str(self.total):
            raise RuntimeError(f"Call {self.total} gave {output}")
        return output

    async def end(self) -> None:
        await self._ask("POST", "/delete")
        await self._ask("POST", "/delete_session")

    def _use_headers(self, more: dict[str, str]) -> None:
        headers = {"Host": "127.0.0.1", "Content-Type": "application/json"}
        pairs = (headers | self.server.headers | more).items()
        self.headers = "".join(f"{name}: {value}\r\n" for name, value in pairs)

    def _ask(self, method: str, path: str, body: bytes = b"") -> asyncio.Future[bytes]:
        head = f"{method} {path} HTTP/1.1\r\n{self.headers}Content-Length: {len(body)}\r\n\r\n"
        self.reply, self.body = asyncio.get_running_loop().create_future(), b""
        self.transport.write(head.encode() + body)
        return self.reply

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.reply.done():
            self.reply.set_exception(ConnectionError("The server closed the connection"))

    def data_received(self, data: bytes) -> None:
        self.parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self.body += body

    def on_message_complete(self) -> None:
        if (status := self.parser.get_status_code()) == 200:
            self.reply.set_result(self.body)
        else:
            self.reply.set_exception(RuntimeError(f"{status}: {self.body!r}"))


def _events(stream: bytes) -> dict[bytes, bytes]:
    events = dict(_EVENT.findall(stream))
    if b"error" in events:
        raise RuntimeError(events[b"error"].decode())
    return events
