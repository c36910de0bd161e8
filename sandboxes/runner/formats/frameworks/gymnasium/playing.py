"""One run of an environment, from its reset."""

import functools
from collections.abc import Callable
from typing import Any

from ....wire import Json
from .. import plays
from ..plays import UNSHAPED, Content, Outcome, Play
from . import actions, bonuses, quitting
from .guides import Guide

TOOL = "step"


def step_tool(guide: Guide) -> Json:
    action = actions.schema(guide.env.action_space, guide.action_names())
    description = "Take one action, and see what comes of it."
    return plays.tool(TOOL, description, actions.record({"action": action}))


class Run(Play):
    charges_for_quitting = True

    def __init__(
        self,
        env: Any,
        guide: Guide,
        seed: int,
        make_another: Callable[[], Any],
        function: bonuses.Function | None,
    ) -> None:
        self.env, self.guide, self.make_another, self.function = env, guide, make_another, function
        self.steps, self.total = 0, 0.0
        observation, _ = env.reset(seed=seed)
        self.shaped = bonuses.shaper(env, function)
        self.tools = [step_tool(guide)]  # An action space may be drawn with the task.
        limit = guide.step_limit()
        advice = f"Act by calling `{TOOL}`." + (f" You have {limit:,} steps." if limit else "")
        shown = _joined(guide.rules(), advice, guide.show(observation), between="\n\n")
        self.opening = [plays.message("user", shown)]

    def call(self, tool: str, arguments: Json) -> Outcome:
        if tool != TOOL:
            return plays.unknown_tool(tool)
        if arguments.keys() != {"action"}:
            return plays.bad_input("It takes one argument, `action`.")
        space, names = self.env.action_space, self.guide.action_names()
        try:
            action = actions.parse(space, arguments["action"], names)
        except actions.BadAction as error:
            return plays.bad_input(str(error))
        return self._step(action)

    def settle(self) -> Outcome:
        cost = functools.partial(
            quitting.cost, self.make_another, self.steps, self.guide.step_limit()
        )
        can_succeed = self.guide.success(False, 0, 0) is not None
        metadata: Json = {"success": False} if can_succeed else {}
        if self.function:
            metadata[UNSHAPED] = cost(None)
        return Outcome("The episode was cut short.", cost(self.function), metadata=metadata or None)

    def close(self) -> None:
        self.env.close()

    def _step(self, action: Any) -> Outcome:
        # Of `info` only success is passed on. The rest is for debugging, and often privileged.
        observation, own, terminated, truncated, info = self.env.step(action)
        own = plays.finite(own)
        self.steps, self.total = self.steps + 1, self.total + own
        reward = self.shaped(action, observation, own, terminated, truncated, info)
        metadata: Json = {UNSHAPED: own} if self.function else {}
        shown = _joined(self.guide.show(observation), f"Reward: {reward:g}.")
        if not (terminated or truncated):
            return Outcome(shown, reward, metadata=metadata or None)
        metadata["truncated"] = not terminated
        if (success := self.guide.verdict(info, bool(terminated), own, self.total)) is not None:
            metadata["success"] = success
        ending = "The episode is over." if terminated else "You have run out of steps."
        return Outcome(_joined(shown, ending), reward, finished=True, metadata=metadata)


def _joined(*parts: Content, between: str = "\n") -> list[Json]:
    """All their text as one block, and then their pictures."""
    blocks = [block for part in parts for block in plays.message("user", part)["blocks"]]
    text = between.join(block["text"] for block in blocks if block["type"] == "text")
    return [{"type": "text", "text": text}, *(each for each in blocks if each["type"] != "text")]
