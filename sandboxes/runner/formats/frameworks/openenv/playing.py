"""An episode, in either of OpenEnv's styles: one class of action, or MCP tools."""

import importlib
from typing import Any

from ....faults import Mistake
from ....wire import Json
from .. import plays
from ..plays import Outcome, Play
from . import views
from .connection import Connection, Refused
from .settings import Settings

STEP = "step"
# MCP's failures that are not the agent's. Those of a tool's own code are heard in `failures`.
_BREAKDOWNS = {"timeout": "timeout", "transport_error": "exception"}


class Episode(Play):
    advice = "Use the tools."

    def __init__(
        self, connection: Connection, settings: Settings, reset: Json, *, can_stop: bool
    ) -> None:
        self.connection, self.settings, self.can_stop = connection, settings, can_stop
        self.was_rewarded = False
        first = connection.reset(reset)
        if first["done"]:
            raise Mistake("Its episode was done as soon as it was reset.", "bad_reset")
        shown = views.blocks(first["observation"], settings)
        self.opening = [plays.message("user", shown or self.advice)]

    def say(self, text: str) -> Outcome:
        if not self.can_stop:
            return super().say(text)
        return Outcome("Ended.", None if self.was_rewarded else 0, finished=True)

    def settle(self) -> Outcome | None:
        """With no reward it would be left out of its group, so stalling would beat a wrong try."""
        return None if self.was_rewarded else Outcome("", 0)

    def close(self) -> None:
        self.connection.close()

    def _act(self, action: Json) -> Outcome:
        if objection := self.connection.objection_to(action):
            return plays.bad_input(objection)
        try:
            result = self.connection.step(action)
        except Refused as refusal:
            return plays.mistake("refused", str(refusal))
        self.was_rewarded |= result["reward"] is not None
        shown = self._show(result["observation"])
        return Outcome(shown or "Done.", result["reward"], finished=result["done"])

    def _show(self, observation: Json) -> list[Json]:
        return views.blocks(observation, self.settings)


class WithActions(Episode):
    def call(self, tool: str, arguments: Json) -> Outcome:
        if tool != STEP:
            return plays.unknown_tool(tool)
        if "metadata" in arguments:  # It is for the harness, and some take orders from it.
            return plays.bad_input("metadata: Extra inputs are not permitted")
        return self._act(arguments)


class WithTools(Episode):
    tools: list[Json]

    def __init__(
        self, connection: Connection, settings: Settings, reset: Json, *, can_stop: bool
    ) -> None:
        super().__init__(connection, settings, reset, can_stop=can_stop)
        self.tools = connection.tools()

    def call(self, tool: str, arguments: Json) -> Outcome:
        if all(each["name"] != tool for each in self.tools):
            return plays.unknown_tool(tool)
        return self._act({"type": "call_tool", "tool_name": tool, "arguments": arguments})

    def _show(self, observation: Json) -> list[Json]:
        match observation.get("error"):
            case {"error_type": kind, "message": message} if kind in _BREAKDOWNS:
                raise Mistake(message, _BREAKDOWNS[kind])
        return views.tool_blocks(observation, self.settings)


def takes_tools(action: Any) -> bool:
    """The bare `Action` has no fields, so a server that takes it expects MCP's."""
    bare = importlib.import_module("openenv.core.env_server.types").Action
    return action is bare or any(kind.__name__ == "CallToolAction" for kind in action.__mro__)


def step_tool(action: Any) -> Json:
    schema = action.model_json_schema()
    schema.get("properties", {}).pop("metadata", None)
    return plays.tool(STEP, schema.pop("description", "Take one action."), schema)
