"""One page of a trajectory, arranged for reading."""

import itertools
from typing import NamedTuple

import msgspec

from environments import lookup
from environments.variants import Tool, Tools
from episodes.models import Episode, Step
from episodes.shapes import Call, Message, Transition

STEPS_A_PAGE = 50
# A page ends early once its steps hold this much, since a single one may hold megabytes.
BYTES_A_PAGE = 4_000_000


class Exchange(NamedTuple):
    """A call and its answer. Text alone has no call, and a step that faulted has no answers."""

    call: Call | None
    answer: Message | None


class ToolChange(NamedTuple):
    added: list[str]
    removed: list[str]
    altered: list[str]


class ShownStep(NamedTuple):
    transition: Transition
    seconds: float
    exchanges: list[Exchange]
    tool_change: ToolChange | None


class Page(NamedTuple):
    start: int
    prompt: list[Message] | None
    tools: Tools
    steps: list[ShownStep]
    previous: int | None
    next: int | None
    last: int


def page(episode: Episode, count: int, start: int) -> Page:
    """Steps past `count` are left out, so that the page agrees with the episode as it was read."""
    last = max(count - 1, 0) // STEPS_A_PAGE * STEPS_A_PAGE
    start = start if start < count else last
    tools = _opening_tools(episode)
    steps = _steps(episode, range(start, min(start + STEPS_A_PAGE, count)), tools)
    stop = start + len(steps)
    return Page(
        start=start,
        prompt=msgspec.convert(episode.opening.messages, list[Message] | None),
        tools=tools,
        steps=steps,
        previous=max(start - STEPS_A_PAGE, 0) if start else None,
        next=stop if stop < count else None,
        last=last,
    )


def _steps(episode: Episode, seqs: range, opening: Tools) -> list[ShownStep]:
    stored = episode.steps.filter(seq__gte=seqs.start, seq__lt=seqs.stop).order_by("seq")
    shown, size, tools = [], 0, None
    for step in stored.iterator(chunk_size=5):
        done, change = step.transition, None
        if done.tools:
            before = tools or _tools_before(episode, step) or opening
            change, tools = _tool_change(before.tools, done.tools.tools), done.tools
        pairs = itertools.zip_longest(done.action.calls, done.messages)
        shown.append(ShownStep(done, step.seconds, [Exchange(*pair) for pair in pairs], change))
        if (size := size + len(msgspec.json.encode(done))) > BYTES_A_PAGE:
            break
    return shown


def _opening_tools(episode: Episode) -> Tools:
    if episode.opening.tools:
        return msgspec.convert(episode.opening.tools, Tools)
    return lookup.find_variant(episode.release, episode.variant).tools


def _tools_before(episode: Episode, step: Step) -> Tools | None:
    earlier = episode.steps.filter(seq__lt=step.seq, tools__isnull=False).order_by("-seq")
    found = earlier.values_list("tools", flat=True).first()
    return msgspec.convert(found, Tools) if found else None


def _tool_change(before: list[Tool], after: list[Tool]) -> ToolChange | None:
    old, new = ({tool.name: tool for tool in tools} for tools in (before, after))
    change = ToolChange(
        added=[name for name in new if name not in old],
        removed=[name for name in old if name not in new],
        altered=[name for name in new if name in old and new[name] != old[name]],
    )
    return change if any(change) else None
