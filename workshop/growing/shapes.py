"""What is measured of a round of new tasks."""

from typing import Literal

from msgspec import Struct

Reason = Literal[
    "missing",
    "gives-away",
    "off-topic",
    "duplicate",
    "held-out",
    "unverifiable",
    "unsolved",
    "unchecked",
]


class Candidate(Struct):
    lead: int
    source: str
    question: str
    answer: str
    # Null for one that is kept.
    dropped: Reason | None = None
    detail: str = ""


class Measured(Struct):
    candidates: list[Candidate] = []
