"""A stored trajectory as JSON: in parts for the REST API, and whole as a download."""

from collections.abc import AsyncIterator

import msgspec
from asgiref.sync import sync_to_async

from accounts.models import Actor
from episodes import representations, trajectories
from episodes.models import Episode, Step
from episodes.shapes import Json

STEPS_A_CHUNK = 200


def episode(record: Episode, actor: Actor) -> Json:
    tools = trajectories.opening_tools(record)
    return {
        **representations.episode(record, for_writer=record.release.is_open_to(actor)),
        "player": record.player.username,
        "messages": record.opening.messages,
        "tools": msgspec.to_builtins(tools.tools),
        "terminal_tool": msgspec.to_builtins(tools.terminal_tool),
        "task": record.opening.shown_task,
    }


def step(stored: Step, record: Episode) -> Json:
    reply: Json = msgspec.to_builtins(representations.step(stored.transition, record))
    return reply | {"action": stored.action, "seconds": stored.seconds}


async def whole(record: Episode, head: Json) -> AsyncIterator[bytes]:
    """One document, with a step on each line. Under ASGI, only an async iterator is streamed."""
    yield b'{"episode":%b,"steps":[' % msgspec.json.encode(head)
    start = 0
    while lines := await sync_to_async(_lines)(record, start):
        yield (b",\n" if start else b"\n") + b",\n".join(lines)
        start += len(lines)
    yield b"\n]}\n"


def _lines(record: Episode, start: int) -> list[bytes]:
    steps = trajectories.read(record, start, STEPS_A_CHUNK)
    return [msgspec.json.encode(step(stored, record)) for stored in steps]
