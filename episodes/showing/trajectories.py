"""A stretch of a trajectory, arranged for reading. Its cost does not grow with the episode."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from django.shortcuts import get_object_or_404

from accounts.models import Actor
from environments import lookup
from environments.variants import Tool, Tools
from episodes.models import Episode, Opening, Step
from episodes.shapes import Call, Injection, Message, Transition
from rollyard import HubError

STEPS_A_PAGE = 20
# A stretch ends early once its steps hold this much, since a single one may hold megabytes.
BYTES_A_STRETCH = 4_000_000
# How many steps back to look for the tools that a step changed.
LOOK_BACK = 200


class Expired(HubError):
    def __init__(self, episode: Episode) -> None:
        detail = f"The trajectory of {episode} has expired, and the hub has removed it."
        hint = "Its summary and reward stand. The hub's operator sets how long steps are kept."
        super().__init__(410, "trajectory_expired", detail, hint)


class Exchange(NamedTuple):
    """A call and its answer. Text alone has no call, and a step that faulted has no answers."""

    call: Call | None
    answer: Message | None
    injected: dict[str, Injection]  # By kind.

    @property
    def is_mistake(self) -> bool:
        return bool(self.answer and self.answer.error) and "error" not in self.injected


class ShownStep(NamedTuple):
    transition: Transition
    seconds: float
    exchanges: list[Exchange]
    # Names, under "Added", "Removed" and "Changed", or under "Now" where the last set is far back.
    tool_change: dict[str, list[str]]
    # Those that end at this step, as `scores.Verdict`s.
    verdicts: Sequence[Any] = ()

    @property
    def has_mistake(self) -> bool:
        return any(exchange.is_mistake for exchange in self.exchanges)


class Stretch(NamedTuple):
    start: int
    steps: list[ShownStep]
    total: int

    @property
    def stop(self) -> int:
        return self.start + len(self.steps)

    @property
    def later(self) -> int:
        return self.total - self.stop

    @property
    def changes_tools(self) -> bool:
        return any(step.transition.tools for step in self.steps)


def find(actor: Actor, id: UUID) -> Episode:
    visible = Episode.objects.visible_to(actor).for_display().with_quarantine()
    return get_object_or_404(visible.select_related("player"), id=id)


def length(episode: Episode) -> int:
    """As of when the episode was read. Later steps are left out, so that the two agree."""
    return getattr(episode, "steps_so_far", episode.step_count)


def require_kept(episode: Episode) -> None:
    if episode.expired_at:
        raise Expired(episode)


def recheck(episode: Episode) -> None:
    """For one that turns out to lack rows, since it may have expired after it was read."""
    episode.refresh_from_db(fields=["expired_at"])


def around(episode: Episode, seq: int) -> Stretch:
    """The page that holds a step. A number past the end means the last."""
    seq = max(min(seq, length(episode) - 1), 0)
    page = stretch(episode, seq - seq % STEPS_A_PAGE, STEPS_A_PAGE)
    return page if page.stop > seq else stretch(episode, seq, STEPS_A_PAGE)


def stretch(episode: Episode, start: int, limit: int) -> Stretch:
    start = min(start, length(episode))
    shown, tools = [], None
    for step in read(episode, start, limit):
        done, change = step.transition, {}
        if done.tools:
            change = _tool_change(tools or _tools_before(episode, step.seq), done.tools)
            tools = done.tools
        shown.append(ShownStep(done, step.seconds, _exchanges(done), change))
    return Stretch(start, shown, length(episode))


def read(episode: Episode, start: int, limit: int, most_bytes: int = BYTES_A_STRETCH) -> list[Step]:
    """Steps from `start`: fewer than `limit` where they are large, and one if there is any."""
    require_kept(episode)
    stop = min(start + limit, length(episode))
    stored = episode.steps.filter(seq__gte=start, seq__lt=stop)
    steps, size = [], 0
    for step in stored.order_by("seq").iterator(chunk_size=2):
        steps.append(step)
        size += len(msgspec.json.encode([step.action, step.messages, step.tools, step.model_calls]))
        if size > most_bytes:
            break
    if start < stop and not (steps and steps[0].seq == start):  # The first are removed first.
        recheck(episode)
        require_kept(episode)
    return steps


def opening(episode: Episode) -> Opening:
    require_kept(episode)
    try:
        return episode.opening
    except Opening.DoesNotExist:
        raise Expired(episode) from None


def prompt(episode: Episode) -> list[Message] | None:
    messages = opening(episode).messages
    return None if messages is None else msgspec.convert(messages, list[Message])


def opening_tools(episode: Episode) -> Tools:
    if tools := opening(episode).tools:
        return msgspec.convert(tools, Tools)
    return lookup.find_variant(episode.release, episode.variant).tools


def current_tools(episode: Episode) -> Tools:
    require_kept(episode)
    return _last_change(episode, 0, length(episode)) or opening_tools(episode)


def _exchanges(done: Transition) -> list[Exchange]:
    pairs = itertools.zip_longest(done.action.calls, done.messages)
    return [
        Exchange(call, answer, {each.kind: each for each in done.injected if each.call == place})
        for place, (call, answer) in enumerate(pairs)
    ]


def _tools_before(episode: Episode, seq: int) -> Tools | None:
    changed = _last_change(episode, max(seq - LOOK_BACK, 0), seq)
    return changed or (opening_tools(episode) if seq <= LOOK_BACK else None)


def _last_change(episode: Episode, start: int, stop: int) -> Tools | None:
    changes = episode.steps.filter(seq__gte=start, seq__lt=stop, tools__isnull=False)
    found = changes.order_by("-seq").values_list("tools", flat=True).first()
    return msgspec.convert(found, Tools) if found else None


def _tool_change(before: Tools | None, after: Tools) -> dict[str, list[str]]:
    new = _by_name(after)
    if before is None:
        return {"Now": list(new)}
    old = _by_name(before)
    change = {
        "Added": [name for name in new if name not in old],
        "Removed": [name for name in old if name not in new],
        "Changed": [name for name in new if name in old and new[name] != old[name]],
    }
    return {label: names for label, names in change.items() if names}


def _by_name(tools: Tools) -> dict[str, Tool]:
    return {tool.name: tool for tool in tools.tools}
