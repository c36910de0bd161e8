"""Two episodes side by side: which two, where they part, and their steps in pairs."""

import itertools
from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from episodes.models import OPEN, Episode
from episodes.shapes import Transition
from episodes.showing import trajectories
from episodes.showing.trajectories import STEPS_A_PAGE, ShownStep

# The search for a difference reads this many stretches of each episode, and then gives up.
STRETCHES, STEPS_A_STRETCH = 5, 200


class Parting(NamedTuple):
    """Every step before `seq` is the same in both. `reason` says what stands at `seq`."""

    seq: int
    reason: Literal["action", "result", "length", "same", "so_far", "unread"]

    @property
    def is_difference(self) -> bool:
        return self.reason in ("action", "result", "length")


class Pair(NamedTuple):
    seq: int
    left: ShownStep | None
    right: ShownStep | None


def ranked(episodes: list[Episode]) -> list[Episode]:
    """From best to worst, without those that have no rank. Equals stay in their order."""
    scored = [episode for episode in episodes if episode.reward is not None]
    provoked = [episode for episode in episodes if episode.fault_provoked]
    return sorted(scored, key=lambda episode: -(episode.reward or 0)) + provoked


def parting(left: Episode, right: Episode) -> Parting:
    seq = 0
    for one, other in zip(_transitions(left), _transitions(right), strict=False):
        if _action(one) != _action(other):
            return Parting(seq, "action")
        if _result(one) != _result(other):
            return Parting(seq, "result")
        seq += 1
    spent = [episode for episode in (left, right) if trajectories.length(episode) == seq]
    if not spent:
        return Parting(seq, "unread")
    if any(episode.status in OPEN for episode in spent):
        return Parting(seq, "so_far")
    if len(spent) == 1:
        return Parting(seq, "length")
    return Parting(seq, "same")


def pairs(left: Episode, right: Episode, start: int) -> list[Pair]:
    """A page of them. It ends where either side's stretch does, if that side has more."""
    sides = [trajectories.stretch(episode, start, STEPS_A_PAGE) for episode in (left, right)]
    stop = min((side.stop for side in sides if side.later), default=start + STEPS_A_PAGE)
    steps = itertools.zip_longest(*(side.steps for side in sides))
    return [Pair(seq, *both) for seq, both in zip(range(start, stop), steps, strict=False)]


def _transitions(episode: Episode) -> Iterator[Transition]:
    start = 0
    for _ in range(STRETCHES):
        steps = trajectories.read(episode, start, STEPS_A_STRETCH)
        yield from (step.transition for step in steps)
        start += len(steps)


def _action(done: Transition) -> bytes:
    """Without the ids of its calls, which a model draws afresh each time."""
    return _canonical(done.action.text, [replace(call, id=None) for call in done.action.calls])


def _result(done: Transition) -> bytes:
    return _canonical([replace(message, call_id=None) for message in done.messages], done.tools)


def _canonical(*parts: object) -> bytes:
    return msgspec.json.encode(parts, order="sorted")
