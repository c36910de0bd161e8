"""One session of an environment, over the protocol that OpenEnv's own clients speak."""

import importlib
from typing import Any

from ....faults import Mistake
from ....wire import Json
from .. import asgi, plays
from . import failures
from .loading import Served

_CORE = "openenv.core.env_server"


class Refused(Exception):
    """The environment would not take an action, and goes on."""


class Connection:
    def __init__(self, served: Served, mistakes: list[str]) -> None:
        self._server, self._mistakes = served.server, {*mistakes}
        self._client = asgi.Client(served.app)
        self._socket = self._client.connect("/ws")

    def environment(self) -> Any:
        """The session's own. A message that the server does not know waits until it is made."""
        reply = self._socket.ask({"type": "wait"})
        if reply["data"].get("code") != "UNKNOWN_TYPE":
            raise self._error(reply)
        return next(iter(self._server._sessions.values()))

    def reset(self, arguments: Json) -> Json:
        return self._ask("reset", arguments, set())

    def step(self, action: Json) -> Json:
        return self._ask("step", action, self._mistakes)

    def objection_to(self, action: Json) -> str | None:
        """The server reports a bad observation as a bad action, and some end its session."""
        serialization = importlib.import_module(f"{_CORE}.serialization")
        try:
            serialization.deserialize_action(action, self._server.action_cls)
        except importlib.import_module("pydantic").ValidationError as error:
            found = [(".".join(map(str, each["loc"])), each["msg"]) for each in error.errors()]
            return "; ".join(": ".join(filter(None, each)) for each in found)
        return None

    def tools(self) -> list[Json]:
        return [
            plays.tool(
                each["name"],
                each.get("description") or "",
                each.get("inputSchema") or each.get("input_schema"),
            )
            for each in self._listed_tools()
        ]

    def close(self) -> None:
        self._socket.close()
        self._client.close()

    def _listed_tools(self) -> Any:
        """Asking by a step may spend one of the agent's, so that is the last resort."""
        if not getattr(self.environment(), "_mode_tool_schemas", None):
            answer = self._ask("mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, set())
            if answer.get("result"):
                return answer["result"]["tools"]
        observation = self._ask("step", {"type": "list_tools"}, set())["observation"]
        if "tools" not in observation or (observation.get("metadata") or {}).get("error"):
            raise Mistake("It could not list its tools.", "bad_reset")
        return observation["tools"]

    def _ask(self, kind: str, data: Json, mistakes: set[str]) -> Json:
        reply = self._socket.ask({"type": kind, "data": data})
        for failure in failures.take():
            if not _is_among(failure, mistakes):
                raise failure
        if reply["type"] != "error":
            return dict(reply["data"])
        error = self._error(reply)
        raise Refused(str(error)) if _is_among(error, mistakes) else error

    def _error(self, reply: Json) -> BaseException:
        """The exception itself, of which the reply has only the words."""
        error = self._socket.channel.handling or Mistake(reply["data"]["message"])
        return (reply["data"].get("code") == "FACTORY_ERROR" and error.__cause__) or error


def _is_among(error: BaseException, names: set[str]) -> bool:
    is_named = any(kind.__name__ in names for kind in type(error).__mro__)
    return is_named and not isinstance(error, Mistake)
