"""A table's verifier, ready to judge. The rows stay with the hub, which sends each one to play."""

from collections.abc import Iterator
from typing import Any

from ... import wire
from ...faults import Refusal
from ...wire import Json
from .rules import Rules
from .session import TOOL, Session
from .verifiers import KINDS

VARIANT = "table"
_ADVICE = {"code": "Give the whole of your Python code, in one block."}


class Package:
    def __init__(self, entry: str, options: Json) -> None:
        self.rules = Rules(**options)
        for kind in {self.rules.kind, *self.rules.other_kinds} & KINDS.keys():
            KINDS[kind].warm_up()

    def describe(self) -> Iterator[Json]:
        """The splits are for the hub to add, which has read the file."""
        kind = self.rules.kind
        advice = KINDS[kind].advice if kind in KINDS else _ADVICE.get(kind, "")
        description = f"Give your final answer, which ends the episode. {advice}".strip()
        hint = "The answer alone." if kind in KINDS else "The whole answer."
        schema = {
            "type": "object",
            "properties": {"answer": {"type": "string", "description": hint}},
            "required": ["answer"],
        }
        tools = {
            "tools": [{"name": TOOL, "description": description, "input_schema": schema}],
            "terminal_tool": {"name": TOOL, "arg": "answer", "description": description},
        }
        variant = {"name": VARIANT, "sdk": "table", "sdk_version": "1", "tools": tools}
        yield {"type": "variant", "variant": variant | {"splits": []}}

    def task(self, variant: str, split: str, index: int) -> Json:
        raise Refusal("A table lists its tasks, and makes none.")

    def task_to_play(
        self, variant: str, split: str, index: int, listed: Json | None, difficulty: Any
    ) -> tuple[Any, Json]:
        task = self.task(variant, split, index) if listed is None else listed
        return task, task

    def start(self, variant: str, task: Json, secrets: Json, toolset: str | None) -> Session:
        if toolset:
            raise Refusal(f"The toolset {toolset!r} needs an environment written for openreward.")
        return Session(task, self.rules)

    def encode(self, reply: object, /) -> bytes:
        return wire.encode(reply)
