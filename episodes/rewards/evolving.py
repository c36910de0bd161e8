"""Which rubrics stay, once a group has been rated on them."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

MOST_PROPOSED = 5
MOST_ACTIVE = 5


class Criterion(Struct):
    text: str
    weight: float
    # The standard deviation of its ratings in the last group that had any.
    spread: float = 0


class Evolution(NamedTuple):
    """What one group showed."""

    part: str
    persistent: list[Criterion]
    active: list[Criterion]
    proposed: list[Criterion]
    reasoning: str


class Standing(Struct):
    """A rubric as a change left it."""

    text: str
    weight: float
    spread: float
    state: Literal["persistent", "active", "retired"]
    new: bool = False


def novel(proposed: Iterable[Criterion], known: Iterable[Criterion]) -> list[Criterion]:
    """Without repeats. The same words under the other weight are a mirror image."""
    seen, kept = {_words(each) for each in known}, []
    for each in proposed:
        if _words(each) not in seen:
            seen.add(_words(each))
            kept.append(each)
    return kept


def evolve(current: list[Criterion], shown: Evolution) -> list[Standing]:
    """`current` are the active ones now, which another group may have changed meanwhile."""
    measured = {_words(each): each.spread for each in shown.active + shown.proposed}
    old = [Criterion(c.text, c.weight, measured.get(_words(c), c.spread)) for c in current]
    new = novel(shown.proposed, current)
    # The sort is stable, so a new one has to beat an old one to take its place.
    staying = sorted((c for c in old + new if c.spread), key=lambda c: -c.spread)[:MOST_ACTIVE]
    return [Standing(c.text, c.weight, c.spread, "persistent") for c in shown.persistent] + [
        Standing(c.text, c.weight, c.spread, "active" if c in staying else "retired", c in new)
        for c in old + new
    ]


def _words(criterion: Criterion) -> str:
    return re.sub(r"\s+", " ", criterion.text.casefold()).strip(" .!?")
