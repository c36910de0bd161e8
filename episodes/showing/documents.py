"""A stored trajectory as JSON: in parts for the REST API, and whole as a download."""

from collections.abc import Iterator

import msgspec

from accounts.models import Actor
from episodes.models import Episode, Opening, Step
from episodes.shapes import Json
from episodes.showing import representations, scores, trajectories
from episodes.showing.scores import Sight

STEPS_AT_ONCE = 200


def episode(record: Episode, actor: Actor) -> Json:
    sight = Sight.of(actor, record.release)
    summary = representations.episode(record, for_writer=sight >= Sight.OPEN)
    summary["player"] = record.player.username
    summary["quarantine"] = record.quarantine
    summary["scores"] = msgspec.to_builtins(scores.shown(record, sight))
    if record.expired_at:
        return summary | dict.fromkeys(
            ("messages", "tools", "terminal_tool", "task", "model_calls", "settlement")
        )
    tools = trajectories.opening_tools(record)
    return summary | {
        "messages": record.opening.messages,
        "tools": msgspec.to_builtins(tools.tools),
        "terminal_tool": msgspec.to_builtins(tools.terminal_tool),
        "task": record.opening.shown_task,
        "model_calls": _model_calls(record.opening, sight),
        "settlement": record.opening.settlement,
    }


def step(stored: Step, record: Episode, sight: Sight) -> Json:
    reply: Json = msgspec.to_builtins(representations.step(stored.transition, record))
    unsaid = {"seconds": stored.seconds, "injected": stored.injected or []}
    unsaid["model_calls"] = _model_calls(stored, sight)
    return reply | {"action": stored.action} | unsaid


def whole(record: Episode, head: Json, sight: Sight = Sight.CLOSED) -> Iterator[bytes]:
    """One document, with a step on each line. No query stays open between its pieces."""
    yield b'{"episode":%b,"steps":[' % msgspec.json.encode(head)
    start = 0
    while steps := trajectories.read(record, start, STEPS_AT_ONCE):
        for stored in steps:
            line = msgspec.json.encode(step(stored, record, sight))
            yield (b",\n" if stored.seq else b"\n") + line
        start += len(steps)
    yield b"\n]}\n"


def _model_calls(stored: Opening | Step, sight: Sight) -> list[Json] | None:
    """Null for all but writers, since they may quote answers."""
    return (stored.model_calls or None) if sight == Sight.WRITER else None
