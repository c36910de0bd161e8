"""One task, on an instance of its environment's class."""

import copy
import inspect
import json
import sys
import types
from typing import Any

from .... import clock
from ....wire import Json
from .. import plays
from ..plays import Outcome, Play
from . import checking
from .files import CHECKS, Environment

INSTRUCTIONS = (
    "Do the user's task with the tools. Look things up before you change them. A reply with no "
    "tool call ends the episode, so send one only when you are done: 'Task Completed'."
)
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (types.NoneType,),
}


def load_class(environment: Environment) -> Any:
    module = sys.modules["dynamic_env"] = types.ModuleType("dynamic_env")
    exec(compile(environment.code, f"<{environment.class_name}>", "exec"), vars(module))
    return getattr(module, environment.class_name)


def construct(kind: Any, task: Json) -> Any:
    config = json.loads(task["init_config"])
    try:
        instance = kind(config)
    except TypeError:
        instance = kind()
    for key, value in config.items():
        setattr(instance, key, value)
    return instance


class Scenario(Play):
    def __init__(self, environment: Environment, task: Json) -> None:
        self.instance = construct(load_class(environment), task)
        self.source = environment.code
        self.schemas = {tool["name"]: tool["input_schema"] for tool in environment.tools}
        self.checkers = [check["check_func"] for check in task[CHECKS]]
        self.initial_state = self._state()
        self.opening = [
            plays.message("system", _briefing(environment)),
            plays.message("user", task["task"]),
        ]

    def call(self, tool: str, arguments: Json) -> Outcome:
        if tool not in self.schemas:
            return plays.unknown_tool(tool)
        method = getattr(self.instance, tool)
        # The schemas are too rough to refuse by: they require what has a default, for one.
        try:
            inspect.signature(method).bind(**arguments)
        except TypeError as error:
            return plays.bad_input(f"{error}.")
        clock.advance(1)  # Some classes make their ids from the time.
        try:
            return Outcome(f"{method(**copy.deepcopy(arguments))}")
        except Exception:
            if name := _mistyped(arguments, self.schemas[tool]):
                return plays.bad_input(f"`{name}` is not of the type that the schema gives.")
            raise

    def say(self, text: str) -> Outcome:
        return self.settle()

    def settle(self) -> Outcome:
        passed = sum(self._holding())
        reward, success = round(passed / len(self.checkers), 4), passed == len(self.checkers)
        return Outcome("Task finished", reward, finished=True, metadata={"success": success})

    def makeup(self) -> Json:
        return {"source": self.source, "holding": self._holding()}

    def _holding(self) -> list[bool]:
        state = self._state()
        return [checking.passes(each, self.initial_state, state) for each in self.checkers]

    def _state(self) -> Json:
        own = vars(self.instance).items()
        return copy.deepcopy({key: value for key, value in own if key[:2] + key[-2:] != "____"})


def _briefing(environment: Environment) -> str:
    rules = "".join(f"\n- {rule}" for rule in environment.rules)
    parts = [INSTRUCTIONS, environment.introduction, rules and f"Rules:{rules}"]
    return "\n\n".join(filter(None, parts))


def _mistyped(arguments: Json, schema: Json) -> str | None:
    properties = schema.get("properties") or {}
    return next((k for k, value in arguments.items() if not _fits(value, properties.get(k))), None)


def _fits(value: Any, schema: Any) -> bool:
    if not isinstance(schema, dict) or not (named := schema.get("type")):
        return True
    names = named if isinstance(named, list) else [named]
    if not any(type(value) in _TYPES.get(name, (type(value),)) for name in names):
        return False
    return not isinstance(value, list) or all(_fits(item, schema.get("items")) for item in value)
