"""Category tokens for a task with no topology record, from its text, tools and verifier alone."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from training.curriculum.features import syntax
from training.curriculum.features.materials import LONGEST_INSTRUCTION, Material
from training.curriculum.features.records import Family

MOST_STEPS = 30
_VERBS: dict[Family, str] = {
    "lookup": "get list find search read show view fetch query look lookup retrieve identify",
    "create": "create add new register insert open issue make write generate build place",
    "update": "update edit change set modify rename replace fix correct convert transform move",
    "delete": "delete remove drop clear purge erase revoke",
    "transition": "cancel close complete start stop activate deactivate archive mark refund finish",
    "link": "link unlink assign unassign attach detach connect transfer enroll merge",
    "aggregate": "count sum total calculate compute evaluate average sort rank solve simplify",
    "schedule": "schedule reschedule book reserve postpone plan",
    "authorize": "authorize approve reject grant deny login authenticate permit",
    "validate": "validate verify check confirm test determine decide compare",
    "report": "report submit answer reply respond send notify export summarize explain output",
}
FAMILIES = {verb: family for family, verbs in _VERBS.items() for verb in verbs.split()}
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TRAITS = {
    "numbers": re.compile(r"\d+"),
    "lines": re.compile(r"\n"),
    "questions": re.compile("[?\uff1f]"),
    "operators": re.compile(r"[+*/=<>^]"),
    "brackets": re.compile(r"[(\[{]"),
}


def tokens(material: Material) -> Iterator[str]:
    yield from _of_text(material.instruction[:LONGEST_INSTRUCTION])
    yield _of_tools(tuple(tool.name for tool in material.tools))
    if material.verifier:
        yield f"verifier_{material.verifier}"
    if checks := material.checks:
        yield f"checks_{min(len(checks), 15)}"
        for check in checks:
            yield from syntax.nameless(check.code)
        if all(check.holds_at_reset is not None for check in checks):
            held = sum(bool(check.holds_at_reset) for check in checks)
            yield f"true_at_reset_{round(4 * held / len(checks))}"


def family_of(name: str) -> Family:
    """By the first verb in a tool's name."""
    verbs = map(str.lower, _PARTS.findall(name))
    return next((FAMILIES[verb] for verb in verbs if verb in FAMILIES), "other")


def _of_text(text: str) -> Iterator[str]:
    """What it asks for, in order, and its build. Counts go by powers of two."""
    asked = [FAMILIES[word] for word in re.findall("[a-z]+", text.lower()) if word in FAMILIES]
    yield from (f"asks_{family}" for family in asked[:MOST_STEPS])
    yield f"length_{len(text).bit_length()}"
    for trait, pattern in _TRAITS.items():
        yield f"{trait}_{len(pattern.findall(text)).bit_length()}"


@functools.lru_cache(maxsize=256)
def _of_tools(names: tuple[str, ...]) -> str:
    counts = sorted(Counter(map(family_of, names)).items())
    return " ".join(f"offers_{family}_{count.bit_length()}" for family, count in counts)
