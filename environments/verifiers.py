"""A verifier that the hub runs on an episode that has ended, as an author writes it down."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from environments.tables.vocabulary import column_name
from sandboxes.runner.formats.table.rules import MATCHING as MATCHING

# The reward that the environment gave by itself.
OWN = "environment"

PROGRAMS = (*MATCHING, "code", "program")
JUDGED = ("judge", "process", "rubric", "pairwise")
SUMS = ("checklist", "composite")

# What each kind takes, beside `COMMON`.
KEYS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(MATCHING, ("answer",)),
    "exact": ("answer", "case_sensitive"),
    "numeric": ("answer", "tolerance", "decimal"),
    "regex": ("answer", "case_sensitive"),
    "code": ("tests", "entry_point", "starter", "setup", "seconds"),
    "program": ("source", "answer", "seconds"),
    "judge": ("model", "instructions", "answer", "question", "scale"),
    "process": ("model", "instructions", "answer", "scale", "every"),
    "rubric": ("model", "instructions", "answer", "rubrics", "rubrics_field"),
    "pairwise": ("model", "instructions", "answer"),
    "checklist": ("parts", "model", "answer"),
    "composite": ("parts", "model", "answer"),
    OWN: (),
}
COMMON = ("kind", "name", "weight", "success_at")
# The keys that name a task's field, and those of them whose fields players never see.
HIDDEN_FIELDS = ("answer", "tests", "setup", "rubrics_field")
FIELDS = (*HIDDEN_FIELDS, "entry_point", "starter")
# What tells a player how to please the verifier.
_WORDING = ("source", "instructions", "question", "rubrics")

Name = Annotated[str, Meta(max_length=200)]
Text = Annotated[str, Meta(max_length=20_000)]


class Rubric(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=2_000)]
    weight: float = 1


class Part(Struct, forbid_unknown_fields=True, omit_defaults=True):
    kind: str
    name: Annotated[str, Meta(max_length=60)] = ""
    weight: float = 1
    # The reward from which an episode is a success.
    success_at: float | None = None

    # The task's field that holds the expected answer. A part without one has its parent's.
    answer: Name = ""
    case_sensitive: bool = False
    tolerance: Annotated[float, Meta(ge=0, le=1e300)] = 0
    decimal: Literal["", ".", ","] = ""
    # For `code`, the task's fields that hold: the hidden tests, the name of the function to give
    # to their `check`, the code that an answer continues, and the code to run before them.
    tests: Name = ""
    entry_point: Name = ""
    starter: Name = ""
    setup: Name = ""
    # For `program`: Python that defines `check`.
    source: Annotated[str, Meta(max_length=100_000)] = ""
    # The time for one test, or for one `check`.
    seconds: Annotated[float, Meta(gt=0, le=600)] = 10

    # For the kinds that a model judges. A part without a model has its parent's.
    model: Name = ""
    instructions: Text = ""
    question: Text = ""  # To be answered with yes or no.
    scale: Annotated[int, Meta(ge=1, le=100)] = 10
    every: Annotated[int, Meta(ge=1, le=10_000_000)] = 10
    # Persistent rubrics: those of every task, and the task's field that holds its own.
    rubrics: Annotated[list[Rubric], Meta(max_length=100)] = []
    rubrics_field: Name = ""

    # Of a `composite` or a `checklist`.
    parts: list[Part] = []

    def walk(self) -> Iterator[Part]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def judges(self) -> list[str]:
        return sorted({part.model for part in self.walk() if part.model})

    def uses(self, *kinds: str) -> bool:
        return any(part.kind in kinds for part in self.walk())

    def fields(self, keys: tuple[str, ...] = FIELDS) -> list[str]:
        """The task's fields that it or any of its parts names."""
        named = (getattr(part, key) for part in self.walk() for key in keys)
        return [name for name in dict.fromkeys(named) if name]

    def given(self) -> list[str]:
        """The keys that differ from their defaults."""
        return [key for key in Part.__struct_fields__ if getattr(self, key) != getattr(_BARE, key)]


_BARE = Part("")
Whole = TypeVar("Whole", bound=Part)


def normalised(root: Part, answer: str = "") -> Part:
    """A copy in which each part has its model and its answer, and a name that no other has."""
    taken = {part.name for part in root.walk()}

    def settle(part: Part, model: str, answer: str) -> Part:
        model, answer, name = part.model or model, part.answer or answer, part.name
        if not name:
            names = (f"{part.kind}-{n}" if n > 1 else part.kind for n in range(1, len(taken) + 2))
            taken.add(name := next(name for name in names if name not in taken))
        return replace(
            part,
            name=name,
            model=model if part.kind in JUDGED else "",
            answer=answer if part.kind not in SUMS and "answer" in KEYS[part.kind] else "",
            parts=[settle(inner, model, answer) for inner in part.parts],
        )

    return settle(root, "", answer)


def name_columns(root: Part) -> None:
    """Spell its fields as a table's columns are spelt."""
    for part in root.walk():
        for key in FIELDS:
            setattr(part, key, column_name(getattr(part, key)))


def without_wording(part: Whole) -> Whole:
    """What a player may know of it: its kinds, weights and judges."""
    blank = {key: getattr(_BARE, key) for key in _WORDING}
    return replace(part, **blank, parts=[without_wording(inner) for inner in part.parts])


def outline(part: Part, depth: int = 0) -> list[tuple[int, Part]]:
    """Each part after its parent, with how deep it lies."""
    return [(depth, part), *(row for inner in part.parts for row in outline(inner, depth + 1))]


def expected_range(part: Part) -> tuple[float, float] | None:
    """None where there is no telling: a program gives any number, and a rubric's has no floor."""
    if part.kind in ("program", "rubric"):
        return None
    if part.kind not in SUMS:
        return (0, 1)
    ends = []
    for inner in part.parts:
        if (found := expected_range(inner)) is None:
            return None
        ends.append(sorted(end * inner.weight for end in found))
    low, high = (math.fsum(side) for side in zip(*ends, strict=True))
    if part.kind == "checklist":
        full = math.fsum(inner.weight for inner in part.parts if inner.weight > 0)
        low, high = low / full, high / full
    return (low, high) if low < high else None
