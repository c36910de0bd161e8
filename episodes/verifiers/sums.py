"""The kinds that need no model or program: the environment's own reward, and sums of parts."""

import math
from collections.abc import Callable

import msgspec

from environments.verifiers import OWN, Part
from episodes.runners import Faulted
from episodes.shapes import Fault
from episodes.verifiers.base import Attempt, Component, Means

Sum = Callable[[Part, list[Component]], Component]

NO_REWARD = Fault("verifier", "bad_reward", "The environment ended it without a reward to add to.")


async def own(part: Part, attempt: Attempt, means: Means) -> Component:
    if attempt.own.reward is None:
        raise Faulted(NO_REWARD)
    reward, success = attempt.own.reward, attempt.own.success
    parts = msgspec.convert(attempt.own_parts or [], list[Component])
    return Component(part.name, part.kind, reward, success=success, parts=parts)


def composite(part: Part, parts: list[Component]) -> Component:
    """What is added to an environment's reward does not change whether the task was solved."""
    deciding = [each for each in parts if each.kind == OWN and each.success is not None]
    deciding = deciding or [each for each in parts if each.success is not None and each.weight > 0]
    success = all(each.success for each in deciding) if deciding else None
    return Component(part.name, part.kind, weighted(parts), success=success, parts=parts)


def checklist(part: Part, parts: list[Component]) -> Component:
    """The share of the positive weight. An item with a negative weight is something to avoid."""
    possible = math.fsum(each.weight for each in parts if each.weight > 0)
    success = all(_is_met(each) == (each.weight > 0) for each in parts if each.weight)
    reward = weighted(parts) / (possible or 1)
    return Component(part.name, part.kind, reward, success=success, parts=parts)


def weighted(parts: list[Component]) -> float:
    try:
        return math.fsum(each.weight * each.reward for each in parts)
    except (OverflowError, ValueError):
        return math.inf


def _is_met(item: Component) -> bool:
    return item.reward >= 1 if item.success is None else item.success
