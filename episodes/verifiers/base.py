"""What a verifier is given, and what it gives back."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec import Struct

from accounts.models import Owner
from environments.verifiers import Part
from episodes.models import Episode
from episodes.playables import Playable
from episodes.rewards.evolving import Evolution
from episodes.rewards.grading import Grade
from episodes.runners import Faulted
from episodes.shapes import Fault, Json, Message, Transition
from inference.calling import Caller
from inference.models import Model
from inference.shapes import Usage

Result = TypeVar("Result")


@dataclass
class Attempt:
    """An episode that has ended, read from its trajectory."""

    record: Episode
    task: Json  # With its private fields.
    prompt: list[Message]
    steps: list[Transition]
    # The agent's last word. Empty if it gave none.
    answer: str
    own: Grade
    # What its own reward is made of, where that is shaped.
    own_parts: list[Json] | None = None


@dataclass
class Means:
    playable: Playable
    caller: Caller
    owner: Owner  # Whose models may judge.
    # One for all the attempts, so that a change meanwhile cannot set them apart.
    rubric_version: int = 0
    # Given a list, rubrics evolve, and the caller finds here what to store.
    evolutions: list[Evolution] | None = None
    judges: dict[str, asyncio.Future[Model]] = field(default_factory=dict)


class Component(Struct, omit_defaults=True):
    """One verifier's verdict. `Score.components` holds a list of these."""

    name: str
    kind: str
    reward: float
    weight: float = 1
    success: bool | None = None
    reasoning: str = ""
    judge: str = ""
    usage: Usage | None = None
    # The first and the last step that it is about, unless it is about the whole trajectory.
    steps: tuple[int, int] | None = None
    rubric_version: int | None = None
    parts: list[Component] = []


class Blameless(Fault):
    """Nothing that this episode's agent did is known to have caused it."""


Verdict = Component | Fault
# One verdict for each attempt, in their order.
Kind = Callable[[Part, Sequence[Attempt], Means], Awaitable[list[Verdict]]]


def is_provocable(fault: Fault) -> bool:
    """A verifier faults only after a second try, so its fault is one that recurs."""
    return fault.source == "verifier" and not isinstance(fault, Blameless)


def blameless(fault: Fault) -> Fault:
    return Blameless(fault.source, fault.kind, fault.detail, traceback=fault.traceback)


def gravest(outcomes: Iterable[object]) -> Fault | None:
    """One that the agent may have provoked comes first, so that no outage excuses it."""
    faults = (outcome for outcome in outcomes if isinstance(outcome, Fault))
    return max(faults, key=is_provocable, default=None)


async def outcomes(works: Iterable[Awaitable[Result]]) -> list[Result | Fault]:
    """All at once. A fault of one leaves the others to finish, and any other error stops them."""
    tasks = [asyncio.ensure_future(_outcome(work)) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def results(works: Iterable[Awaitable[Result]]) -> list[Result]:
    """Raises `Faulted` if any has a fault."""
    found = await outcomes(works)
    if fault := gravest(found):
        raise Faulted(fault)
    return [each for each in found if not isinstance(each, Fault)]


def one_by_one(verify: Callable[[Part, Attempt, Means], Awaitable[Component]]) -> Kind:
    """For a kind that needs no group, and raises `Faulted`."""

    async def kind(part: Part, attempts: Sequence[Attempt], means: Means) -> list[Verdict]:
        return await outcomes(verify(part, attempt, means) for attempt in attempts)

    return kind


async def _outcome(work: Awaitable[Result]) -> Result | Fault:
    try:
        return await work
    except Faulted as faulted:
        return faulted.fault
