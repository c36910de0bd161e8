"""One instance of an ORS class, playing one task."""

import importlib
import inspect
import math
import numbers
from typing import Any

from ...awaiting import Loop
from ...faults import Mistake, Refusal
from ...wire import Json
from .variant import Variant

# A validation error repeats the whole input for each field, and must not outgrow the output limit.
LONGEST_ERROR = 8_000
NO_TEXT = "This environment takes tool calls, not plain text. Call one of its tools."


class Session:
    def __init__(self, variant: Variant, task: Json, secrets: Json, toolset: str | None) -> None:
        self.variant = variant
        # ors-sdk runs plain functions on its loop, and openreward on a thread that has none.
        loop = Loop(runs_plain_functions=not variant.is_openreward)
        self._call, self.wait_for_data = loop.call, loop.wait_for_data
        self.tools = variant.tools
        self.prompts: dict[str, list[Json]] = {}
        self.env = self._call(variant.cls, task_spec=task, secrets=secrets)
        self.toolset = self._toolset(toolset) if toolset else None
        self._call(self.env.setup)

    def prompt(self, form: str) -> list[Json]:
        """The opening messages. Some environments reset the game here, so each method runs once."""
        if form not in self.prompts:
            self.prompts[form] = self._messages() if form == "messages" else self._blocks()
        return self.prompts[form]

    def step(self, action: Json) -> list[Json]:
        if not action["calls"]:
            return [self._say(action["text"])]
        messages: list[Json] = []
        finished = False
        for call in action["calls"]:
            if finished:
                result = _error("episode_finished", "Not run: an earlier call ended the episode.")
            else:
                result = self._use(call["tool"], call["input"])
                finished = result.get("finished", False)
            messages.append({"role": "tool", "call_id": call.get("id"), **result})
        return messages

    def first_tools(self) -> Json | None:
        try:
            return self.changed_tools()
        except Exception:  # It may need the prompt to have run. It is asked again after that.
            return None

    def changed_tools(self) -> Json | None:
        if self.toolset is None and not self.variant.has_task_tools:
            return None
        previous, self.tools = self.tools, self._list_tools()
        return None if self.tools == previous else self.tools

    def score_group(self, candidates: list[Json]) -> list[Json]:
        try:
            group = [self.variant.types.GroupCandidate(**candidate) for candidate in candidates]
        except ValueError as error:
            raise Refusal(f"The candidates are not valid: {error}") from None
        scores = list(self._call(self.env.score_group, group))
        if len(scores) != len(group):
            raise Mistake(f"Got {len(scores)} scores for {len(group)} candidates.", "bad_reward")
        return [_score(score) for score in scores]

    def solution(self) -> list[Json] | None:
        solve = (
            None if "solution" in self.variant.properties else getattr(self.env, "solution", None)
        )
        if not callable(solve) or self.variant.cls._is_tool(solve):
            return None
        pairs = self._call(solve) or ()
        return [{"text": None, "calls": [{"tool": n, "input": i or {}}]} for n, i in pairs] or None

    @property
    def instance(self) -> object:
        return self.env

    def makeup(self) -> Json:
        try:
            return {"source": inspect.getsource(type(self.env))}
        except (OSError, TypeError):  # The class was made as the code ran.
            return {}

    def close(self) -> None:
        self._call(self.env.teardown)

    def _toolset(self, name: str) -> Any:
        if not self.variant.is_openreward:
            raise Refusal(f"The toolset {name!r} needs an environment written for openreward.")
        known = importlib.import_module("openreward.toolsets").BUILTIN_TOOLSETS
        if name not in known:
            raise Refusal(f"There is no toolset {name!r}. Choose from {', '.join(sorted(known))}.")
        try:
            return known[name](self.env)
        except ValueError as error:
            raise Refusal(f"The toolset {name!r} does not fit: {error}") from None

    def _list_tools(self) -> Json:
        if self.variant.is_openreward:
            listed = self._call(_sdk_session().list_session_tools, self.env, self.toolset)
            return dict(listed.model_dump(mode="json"))
        own = self._call(self.env.list_task_tools).model_dump(mode="json")["tools"]
        return {"tools": self.variant.tools["tools"] + own}

    def _messages(self) -> list[Json]:
        if not self.variant.has_messages:
            return self.prompt("blocks")
        return [dict(message) for message in self._call(self.env.get_messages)]

    def _blocks(self) -> list[Json]:
        if self.variant.has_prompt:
            blocks = self._call(self.env.get_prompt)
        else:
            flatten = importlib.import_module("openreward.environments.utils").flatten_messages
            blocks = flatten([self.variant.types.Message(**m) for m in self.prompt("messages")])
        if not isinstance(blocks, (list, tuple)):
            kind = type(blocks).__name__
            raise Mistake(f"get_prompt returned a {kind}, not a list of blocks.", "bad_reset")
        return [{"role": "user", "blocks": blocks}]

    def _say(self, text: str) -> Json:
        """A turn with no calls goes to the terminal tool, where there is one."""
        if terminal := self.tools.get("terminal_tool"):
            arguments = {terminal["arg"]: text} if terminal["arg"] else {}
            return {"role": "user", **self._use(terminal["name"], arguments)}
        return {"role": "user", **_error("no_call", NO_TEXT)}

    def _use(self, name: str, arguments: Json) -> Json:
        # The agent chooses the name, and looking up a property would run the author's code.
        if name in self.variant.properties:
            return _error("not_found", f"{name!r} is not a valid tool")
        method = getattr(self.env, name, None)
        function = getattr(method, "__func__", None)
        if method is None or self.toolset or function not in self.variant.inputs:
            return self._use_through_sdk(name, arguments)
        if (model := self.variant.inputs[function]) is None:
            return self._output(name, self._call(method))
        try:
            parsed = model(**arguments)
        except self.variant.invalid_input as error:
            return _error("input_validation", f"Tool input validation error: {error.errors()}")
        return self._output(name, self._call(method, parsed))

    def _use_through_sdk(self, name: str, arguments: Json) -> Json:
        if self.toolset:
            call = _sdk_session().call_session_tool
            result = self._call(call, self.env, self.toolset, name, arguments).root
        else:
            result = self._call(self.env._call_tool, name, arguments).root
        if result.ok:
            return self._output(name, result.output)
        reason = getattr(result, "reason", None) or _reason(result.error)
        if reason == "name_collision":
            raise Mistake(result.error)  # The author's mistake, not the agent's.
        return _error(reason, result.error)

    def _output(self, name: str, output: Any) -> Json:
        if not isinstance(output, self.variant.types.ToolOutput):
            raise Mistake(f"{name!r} returned a {type(output).__name__}, not a ToolOutput.")
        # Before pydantic serialises it, which would turn NaN into null.
        reward = None if output.reward is None else _finite(output.reward)
        return {
            "blocks": output.blocks,
            "metadata": output.metadata,
            "reward": reward,
            "finished": bool(output.finished),
        }


def _sdk_session() -> Any:
    return importlib.import_module("openreward.environments.session")


def _finite(reward: Any) -> float:
    if not isinstance(reward, (float, numbers.Real)) or not math.isfinite(reward):
        raise Mistake(f"The reward is {reward!r}, not a finite number.", "bad_reward")
    return float(reward)


def _score(score: Any) -> Json:
    if hasattr(score, "reward"):
        return {"reward": _finite(score.reward), "metadata": score.metadata}
    return {"reward": _finite(score), "metadata": None}


def _error(reason: str, text: str) -> Json:
    return {"blocks": [{"type": "text", "text": text[:LONGEST_ERROR]}], "error": reason}


def _reason(text: str) -> str:
    """ors-sdk gives no reason, only words."""
    if text.startswith("Tool name collision"):
        return "name_collision"
    return "input_validation" if text.startswith("Tool input validation") else "not_found"
