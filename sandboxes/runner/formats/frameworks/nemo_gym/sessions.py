"""One session of a server, which a cookie holds together."""

import base64
import json
from typing import Any

from ....faults import Mistake
from ....wire import Json
from .. import asgi

_LONGEST_QUOTE = 500


class Session:
    def __init__(self, app: Any, path: str, row: Json) -> None:
        self._client = asgi.Client(app)
        self._ids: set[str] = set()
        self.greeting = self.ask(path, row)
        self._ids = self._current_ids()

    def post(self, path: str, body: Json) -> asgi.Reply:
        """With another cookie the server would find no state, and verify that as a reward of 0."""
        if self._ids and self._current_ids() != self._ids:
            raise Mistake("Its session was lost: the cookie was cleared or replaced.")
        reply = self._client.request("POST", path, body)
        if self._ids and self._current_ids() - self._ids:
            raise Mistake(f"Its session was lost: {path} began another.")
        return reply

    def ask(self, path: str, body: Json) -> Json:
        require_success(path, reply := self.post(path, body))
        return dict(reply.json() or {})

    def close(self) -> None:
        self._client.close()

    def _current_ids(self) -> set[str]:
        return {id for value in self._client.cookies.values() if (id := _session_id(value))}


def require_success(path: str, reply: asgi.Reply) -> None:
    """No `Mistake`, whose words players read: a complaint may quote the row's answer."""
    if reply.status >= 300:
        raise RuntimeError(f"{path} answered {reply.status}: {reply.text[:_LONGEST_QUOTE]}")


def _session_id(cookie: str) -> str | None:
    """Starlette's is signed, and not encrypted."""
    try:
        return str(json.loads(base64.b64decode(cookie.strip('"').partition(".")[0]))["session_id"])
    except (ValueError, KeyError, TypeError):
        return None
