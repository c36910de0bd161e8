"""A `Framework` and its plays, as the runner's `Package` and `Session`."""

import dataclasses
import importlib.metadata
import json
import math
import os
import re
import socket
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ... import loopback, seeding, wire
from ...faults import Mistake, Refusal, author_traceback
from ...wire import Json
from . import plays
from .base import Difficulty, Framework, Start, Variant
from .plays import Play

MOST_SAMPLES, SAMPLING_SECONDS = 50, 2
TEXT = "text"  # The argument of the tool that stands for a turn of text.
_TEXT_SCHEMA = {"type": "object", "properties": {TEXT: {"type": "string"}}, "required": [TEXT]}
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)")
_SPLIT_TYPES = {"train": "train", "test": "test", "eval": "test"}


class _Placed(NamedTuple):
    task: Json
    place: tuple[str, int]
    difficulty: Difficulty


class Package:
    def __init__(self, kind: type[Framework], entry: str, options: Json) -> None:
        loopback.install()
        self.difficulty: Difficulty = options["difficulty"]
        try:
            self.framework = kind(entry, options["arguments"])
            if path := options.get("shaping"):
                self.framework.shape(path)
            self.variants = {variant.name: variant for variant in self.framework.variants()}
        except ModuleNotFoundError as missing:
            missing.add_note("Add its package to the project's, or the manifest's, `dependencies`.")
            raise

    def describe(self) -> Iterator[Json]:
        _try_out(self.framework)
        for variant in self.variants.values():
            shown = {split: self._shown(variant, split) for split in variant.splits}
            yield {"type": "variant", "variant": self._summary(variant, shown)}
            for split, tasks in shown.items():
                place = {"type": "task", "variant": variant.name, "split": split}
                yield from (place | {"task": plain(task)} for task in tasks)

    def task(self, variant: str, split: str, index: int) -> Json:
        return self.task_to_play(variant, split, index, None, None)[1]

    def task_to_play(
        self, variant: str, split: str, index: int, listed: Json | None, difficulty: Difficulty
    ) -> tuple[Any, Json]:
        difficulty = self.difficulty if difficulty is None else difficulty
        if (task := listed) is None:
            seeding.seed_for(variant, split, index)
            task = self.framework.task(variant, split, index, difficulty)
        return _Placed(task, (split, index), difficulty), plain(task)

    def start(self, variant: str, task: Any, secrets: Json, toolset: str | None) -> "Session":
        if toolset:
            raise Refusal(f"The toolset {toolset!r} needs an environment written for openreward.")
        task, place, difficulty = task if type(task) is _Placed else (task, None, self.difficulty)
        start = Start(variant, task, place, seeding.current(), difficulty, secrets)
        return Session(self.variants[variant], self.framework.play(start))

    def encode(self, reply: object, /) -> bytes:
        try:
            return wire.encode(reply)
        except (TypeError, ValueError):
            return wire.encode(plain(reply))

    def _shown(self, variant: Variant, split: str) -> Sequence[Json]:
        """All that a split lists. Of one that is made, the first few, for people to browse."""
        if not isinstance(tasks := variant.splits[split], int):
            return tasks
        samples, deadline = [], time.process_time() + SAMPLING_SECONDS / len(self.variants)
        for index in range(min(tasks, MOST_SAMPLES)):
            samples.append(self.task(variant.name, split, index))
            if time.process_time() > deadline:
                break
        return samples

    def _summary(self, variant: Variant, shown: Mapping[str, Sequence[Json]]) -> Json:
        name = self.framework.distribution
        return {
            "name": variant.name,
            "sdk": name,
            "sdk_version": importlib.metadata.version(name) if name else "",
            "tools": _offer(variant, variant.tools),
            "splits": [
                _split(split, tasks, shown[split]) for split, tasks in variant.splits.items()
            ],
            "levels": plain(variant.levels),
        }


class Session:
    def __init__(self, variant: Variant, play: Play) -> None:
        self.variant, self.play = variant, play
        self._tools = variant.tools

    def prompt(self, form: str) -> list[Json]:
        if form == "messages":
            return self.play.opening
        blocks = [block for message in self.play.opening for block in message["blocks"]]
        return [plays.message("user", blocks)]

    def step(self, action: Json) -> list[Json]:
        calls = action["calls"]
        if all(call["tool"] != self.variant.text_tool for call in calls):
            return self.play.turn(action["text"], calls)
        answers: list[Json] = []
        following: list[Json] = []
        for call in calls:  # A turn of text is a whole turn, so each call makes its own.
            is_over = any(answer.get("finished") for answer in answers)
            answer, *more = [plays.TOO_LATE.message("tool")] if is_over else self._alone(call)
            answers.append(answer | {"role": "tool", "call_id": call.get("id")})
            following += more
        return answers + following

    def settle(self, *, has_acted: bool) -> Json | None:
        if not (has_acted or self.play.charges_for_quitting):
            return None
        if (outcome := self.play.settle()) is None:
            return None
        return dataclasses.replace(outcome, finished=False).message("user")

    def solution(self) -> list[Json] | None:
        return self.play.solution()

    @property
    def instance(self) -> object:
        return self.play.instance

    def makeup(self) -> Json:
        return self.play.makeup()

    def first_tools(self) -> Json | None:
        return self.changed_tools()

    def changed_tools(self) -> Json | None:
        if self.play.tools is None or self.play.tools == self._tools:
            return None
        self._tools = list(self.play.tools)
        return _offer(self.variant, self._tools)

    def score_group(self, candidates: list[Json]) -> list[Json]:
        raise Refusal("This environment scores each episode alone.")

    def wait_for_data(self, connection: socket.socket, /) -> None:
        """What a framework does between steps, it does in threads."""

    def close(self) -> None:
        self.play.close()

    def _alone(self, call: Json) -> list[Json]:
        if call["tool"] != self.variant.text_tool:
            return self.play.turn(None, [call])
        match call["input"].get(TEXT):
            case str(text):
                return self.play.turn(text, [])
            case int(number) | float(number):  # Models often leave the quotes off.
                return self.play.turn(json.dumps(number), [])
        return [plays.bad_input(f"`{TEXT}` must be a string.").message("tool")]


def is_listed(task: Json, tasks: Sequence[Json], index: int) -> bool:
    return index < len(tasks) and plain(tasks[index]) == task


def plain(value: Any) -> Any:
    """As JSON holds it. What it cannot hold becomes text, or null for a number."""
    match value:
        case None | bool() | int():
            return value
        case str():
            return value.encode(errors="replace").decode()
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {str(key): plain(inner) for key, inner in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case set() | frozenset():
            return sorted(map(plain, value), key=repr)
    for method in ("tolist", "model_dump"):
        if hasattr(type(value), method):
            return plain(getattr(value, method)())
    return _ADDRESS.sub("", str(value))  # Which would differ in a replay.


def _offer(variant: Variant, tools: list[Json]) -> Json:
    """The text tool is listed too, for the clients that know of no terminal one."""
    if not (name := variant.text_tool):
        return {"tools": tools}
    if any(tool["name"] == name for tool in tools):
        raise Mistake(f"It has a tool named {name!r}, which the hub needs for turns of text.")
    description = f"Send a message in plain text. {variant.text_advice}".strip()
    return {
        "tools": [*tools, plays.tool(name, description, _TEXT_SCHEMA)],
        "terminal_tool": {"name": name, "arg": TEXT, "description": variant.text_advice},
    }


def _split(name: str, tasks: Sequence[Json] | int, shown: Sequence[Json]) -> Json:
    named = {"name": name, "type": _SPLIT_TYPES.get(name, "validation")}
    if isinstance(tasks, int):
        return named | {"count": tasks, "listed": False, "made": True, "samples": len(shown)}
    return named | {"count": len(tasks), "listed": True, "made": False}


def _try_out(framework: Framework) -> None:
    """In a fork, so that a trial leaves nothing behind that would make the release unforkable."""
    if type(framework).check is Framework.check:
        return
    if pid := os.fork():
        if os.waitpid(pid, 0)[1]:
            raise Mistake("It cannot be hosted, for the reason above.", "bad_reset")
        return
    try:
        framework.check()
    except BaseException as error:
        print(author_traceback(error), file=sys.stderr)
        os._exit(1)
    os._exit(0)
