"""Talk to an ASGI app in this process, with no server and no port.

Its loop turns only while an answer is awaited, and its exceptions arrive with their tracebacks.
"""

import asyncio
import json
import sys
from http.cookies import SimpleCookie
from typing import Any, NamedTuple

from ... import watching
from ...faults import Mistake
from ...wire import Json

_HOST = "localhost"


class Reply(NamedTuple):
    status: int
    text: str

    def json(self) -> Any:
        return json.loads(self.text)


class Channel:
    """One call of the app: a lifespan, a request or a WebSocket."""

    def __init__(self, loop: asyncio.AbstractEventLoop, app: Any, scope: Json) -> None:
        self._loop = loop
        self._inward: asyncio.Queue[Json] = asyncio.Queue()
        self._outward: asyncio.Queue[Json | None] = asyncio.Queue()
        self._raised: BaseException | None = None
        # The exception that the app was handling when it last spoke.
        self.handling: BaseException | None = None
        self._task = loop.create_task(self._serve(app, scope), name=watching.CONNECTION)

    def send(self, event: Json) -> None:
        self._inward.put_nowait(event)

    def receive(self) -> Json | None:
        """The app's next event, or None once it has returned. Raises what it raised."""
        event = self._loop.run_until_complete(self._outward.get())
        if event is None:
            self._outward.put_nowait(None)
            if self._raised:
                raise self._raised
        return event

    def drain(self) -> list[Json]:
        return list(iter(self.receive, None))

    async def _serve(self, app: Any, scope: Json) -> None:
        try:
            await app(scope | {"asgi": {"version": "3.0"}}, self._inward.get, self._hear)
        except BaseException as error:
            self._raised = error
        self._outward.put_nowait(None)

    async def _hear(self, event: Json) -> None:
        self.handling = sys.exception()
        self._outward.put_nowait(event)


class Socket:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        channel.send({"type": "websocket.connect"})
        if (channel.receive() or {}).get("type") != "websocket.accept":
            raise Mistake("Its app refused a WebSocket.", "bad_reset")

    def ask(self, message: Json) -> Any:
        self.channel.send({"type": "websocket.receive", "text": json.dumps(message)})
        event = self.channel.receive()
        if not event or event["type"] != "websocket.send":
            raise Mistake("Its app closed the WebSocket, and the session with it.")
        return json.loads(event.get("text") or event["bytes"])

    def close(self) -> None:
        self.channel.send({"type": "websocket.disconnect", "code": 1000})
        self.channel.drain()


class Client:
    """Starts the app, and keeps its cookies."""

    def __init__(self, app: Any) -> None:
        self.cookies: dict[str, str] = {}
        self._app = app
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._state: Json = {}
        self._lifespan = Channel(self._loop, app, {"type": "lifespan", "state": self._state})
        self._announce("startup")

    def request(self, method: str, path: str, body: object = None) -> Reply:
        content = b"" if body is None else json.dumps(body).encode()
        scope: Json = self._scope("http", path) | {"method": method}
        scope["headers"] += [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(content)),
        ]
        channel = Channel(self._loop, self._app, scope)
        channel.send({"type": "http.request", "body": content})
        if not (events := channel.drain()):
            raise Mistake(f"Its app did not answer {path}.")
        self._keep_cookies(events[0].get("headers", []))
        text = b"".join(event.get("body", b"") for event in events).decode(errors="replace")
        return Reply(events[0]["status"], text)

    def connect(self, path: str) -> Socket:
        scope = self._scope("websocket", path) | {"scheme": "ws"}
        return Socket(Channel(self._loop, self._app, scope))

    def close(self) -> None:
        self._announce("shutdown")

    def _announce(self, phase: str) -> None:
        self._lifespan.send({"type": f"lifespan.{phase}"})
        event = self._lifespan.receive()
        if event and event["type"].endswith(".failed"):
            raise self._lifespan.handling or Mistake(f"Its app's {phase} failed.", "bad_reset")

    def _scope(self, kind: str, path: str) -> Json:
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return {
            "type": kind,
            "http_version": "1.1",
            "scheme": "http",
            "path": path,
            "raw_path": path.encode(),
            "root_path": "",
            "query_string": b"",
            "headers": [(b"host", _HOST.encode()), (b"cookie", cookies.encode())],
            "client": ("127.0.0.1", 0),
            "server": (_HOST, 80),
            "state": dict(self._state),
        }

    def _keep_cookies(self, headers: list[tuple[bytes, bytes]]) -> None:
        for header, value in headers:
            if header.lower() == b"set-cookie":
                for name, cookie in SimpleCookie(value.decode("latin-1")).items():
                    self.cookies[name] = cookie.coded_value
