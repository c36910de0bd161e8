"""The text that a search looks through: prompts, actions and observations, and nothing else.

Whoever sees an episode may read all of these. That is not true of its task or its traceback.
"""

import heapq
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast

from episodes.models import Opening, Step
from episodes.shapes import Json

_UNREAD = Cast("messages", TextField())


def fold(text: str) -> str:
    """Without what a reader does not tell apart: case, spacing, and the forms of a letter."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def of_episodes(ids: Collection[UUID]) -> Iterator[tuple[UUID, str]]:
    """Folded, a line for each text, in pieces of one prompt or step. An episode's come together."""
    return heapq.merge(_prompts(ids), _steps(ids), key=lambda piece: piece[0].int)


def _prompts(ids: Collection[UUID]) -> Iterator[tuple[UUID, str]]:
    openings = Opening.objects.filter(episode__in=ids, messages__isnull=False).order_by("episode")
    for id, messages in openings.values_list("episode", _UNREAD).iterator(chunk_size=10):
        yield id, _lines(_in_messages(messages))


def _steps(ids: Collection[UUID]) -> Iterator[tuple[UUID, str]]:
    steps = Step.objects.filter(episode__in=ids).order_by("episode", "seq")
    for id, action, messages in steps.values_list("episode", "action", _UNREAD).iterator(10):
        yield id, _lines(_in_action(action), _in_messages(messages))


def _lines(*sources: Iterator[str]) -> str:
    return "\n".join(fold(text) for source in sources for text in source if text)


def _in_action(action: Json) -> Iterator[str]:
    yield action["text"]
    for call in action["calls"]:
        yield call["tool"]
        yield from _in_input(call["input"])


def _in_messages(stored: str) -> Iterator[str]:
    """One that is nested too deeply to read is searched as it is, and holds up no other."""
    try:
        messages = msgspec.json.decode(stored)
    except RecursionError:
        yield stored
        return
    for message in messages:
        yield from _in_blocks(message["blocks"])


def _in_blocks(blocks: list[Json]) -> Iterator[str]:
    for block in blocks:
        if block["type"] == "tool_call":
            yield block["name"]
            yield from _in_input(block["input"])
        elif block["type"] == "tool_result":
            yield from _in_blocks(block["blocks"])
        elif block["type"] != "image":
            yield block["text"]


def _in_input(input: Json) -> Iterator[str]:
    """Names and values without JSON's escapes. A loop, since the agent chooses how deep it is."""
    waiting: list[Any] = [input]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value
        else:
            yield value if isinstance(value, str) else msgspec.json.encode(value).decode()
