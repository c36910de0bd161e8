"""One task being played in a framework, and what comes of an action."""

import contextlib
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...faults import Mistake, VerifierFault
from ...wire import Json

LONGEST_ERROR = 8_000
# In the metadata of a shaped release's steps: the reward without its bonus.
UNSHAPED = "unshaped_reward"

Content = str | list[Json]  # A text, or blocks.


@dataclass
class Outcome:
    content: Content
    reward: Any = None
    finished: bool = False
    # Players read it. Only `success` and `UNSHAPED` mean something to the hub.
    metadata: Json | None = None
    # Why the action was not run: `not_found`, `input_validation` or the like.
    error: str | None = None

    def message(self, role: str, **more: object) -> Json:
        reward = None if self.reward is None else finite(self.reward)
        judged = {"reward": reward, "finished": self.finished, "metadata": self.metadata}
        return message(role, self.content) | judged | {"error": self.error} | more


class Play:
    """A format overrides `call` and `say`, or else `turn`, to get a model's turn whole."""

    opening: list[Json]  # Messages.
    # Where they are not the variant's. They may change from step to step.
    tools: list[Json] | None = None
    # Whether to settle even one with no step, because the 0 that it gets otherwise may be a gain.
    charges_for_quitting = False
    # The author's object, where its attributes are the episode's whole state.
    instance: Any = None

    def call(self, tool: str, arguments: Json) -> Outcome:
        return unknown_tool(tool)

    def say(self, text: str) -> Outcome:
        return mistake("no_call", "This environment takes tool calls. Call one of its tools.")

    def turn(self, text: str | None, calls: list[Json]) -> list[Json]:
        """One message for each call, or one for a turn with none. More may follow those.

        A call has `tool`, `input` and perhaps `id`. Rewards go on the answers, not on what follows.
        """
        if not calls:
            return [self.say(text or "").message("user")]
        messages: list[Json] = []
        for call in calls:
            is_over = any(each["finished"] for each in messages)
            outcome = TOO_LATE if is_over else self.call(call["tool"], call["input"])
            messages.append(outcome.message("tool", call_id=call.get("id")))
        return messages

    def settle(self) -> Outcome | None:
        """Grade it as it stands, when a limit or the client cuts it short."""
        return None

    def solution(self) -> list[Json] | None:
        """For audits: actions that solve the task, each with `text` and `calls`."""
        return None

    def makeup(self) -> Json:
        """For curricula: see `Prober.makeup`."""
        return {}

    def close(self) -> None:
        """Its process ends straight after this."""


def message(role: str, content: Content) -> Json:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"role": role, "blocks": blocks}


def tool(name: str, description: str, schema: Json | None) -> Json:
    return {"name": name, "description": description, "input_schema": schema}


def mistake(reason: str, text: str) -> Outcome:
    """The agent's own, which it is told of. The episode goes on."""
    return Outcome(text[:LONGEST_ERROR], error=reason)


def unknown_tool(name: str) -> Outcome:
    return mistake("not_found", f"{name!r} is not a valid tool.")


def bad_input(problem: str) -> Outcome:
    return mistake("input_validation", f"Tool input validation error: {problem}")


def finite(reward: Any) -> float:
    if getattr(reward, "shape", None) == ():  # NumPy's own numbers.
        reward = reward.item()
    if not isinstance(reward, numbers.Real) or not math.isfinite(reward):
        raise VerifierFault(
            f"The reward is {repr(reward)[:60]}, not a finite number.", "bad_reward"
        )
    return float(reward)


@contextlib.contextmanager
def grading() -> Iterator[None]:
    """Whatever is raised inside is the verifier's fault, and not the environment's."""
    try:
        yield
    except Mistake:
        raise
    except (Exception, SystemExit) as error:
        raise VerifierFault.of(error) from error


TOO_LATE = mistake("episode_finished", "Not run: an earlier call ended the episode.")
