"""Fingerprints of messages, blind to what agents change when they send a reply back."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec

from inference.shapes import Json

SIZE = 8
NO_THOUGHT = bytes(SIZE)
# What Claude Code and the hub's harness put in an empty reply, which many endpoints refuse.
SILENCES = "(no content)", "(no reply)"

_encode = msgspec.json.Encoder(order="sorted").encode


class Mark(NamedTuple):
    said: bytes
    thought: bytes

    def repeats(self, earlier: "Mark") -> bool:
        """Most agents leave reasoning out of their history, and that is no edit."""
        return self.said == earlier.said and self.thought in (NO_THOUGHT, earlier.thought)


def of(messages: Iterable[Json]) -> list[Mark]:
    """Agents rename calls, so a result is known by the place of the call that it answers."""
    marks, places = [], dict[str, int]()
    for message in messages:
        if message["role"] == "assistant":
            calls = message.get("tool_calls", ())
            places = {call["id"]: place for place, call in enumerate(calls)}
            text = message["content"].strip()
            said = ["" if text in SILENCES else text, _functions(calls)]
        elif message["role"] == "tool":
            said = [message["content"], places.get(message.get("tool_call_id", ""))]
        else:
            said = [message["content"], message.get("name")]
        thought = message.get("reasoning_content", "").strip()
        marks.append(
            Mark(digest([message["role"], *said]), digest(thought) if thought else NO_THOUGHT)
        )
    return marks


def _functions(calls: Sequence[Json]) -> Any:
    """An agent in JavaScript sends 2.0 back as 2."""
    return calls and _decode(_encode([call["function"] for call in calls]))


def _number(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value


_decode = msgspec.json.Decoder(float_hook=_number).decode


def digest(value: Any) -> bytes:
    return hashlib.blake2b(_encode(value), digest_size=SIZE).digest()


def shared(later: Sequence[Mark], earlier: Sequence[Mark]) -> int:
    """How many messages two conversations begin with."""
    for count, (one, other) in enumerate(zip(later, earlier, strict=False)):
        if not one.repeats(other):
            return count
    return min(len(later), len(earlier))


def pack(marks: Iterable[Mark]) -> bytes:
    return b"".join(said + thought for said, thought in marks)


def unpack(packed: bytes) -> list[Mark]:
    halves = [packed[at : at + SIZE] for at in range(0, len(packed), SIZE)]
    return list(map(Mark, halves[::2], halves[1::2]))
