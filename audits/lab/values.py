"""Values that an episode has shown, and which of them may fit a tool's argument."""

import ast
import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

MOST_READ, MOST_KEPT, LONGEST = 20_000, 2_000, 200

_LABELLED = re.compile(r"([A-Za-z_][\w ]{0,24}?) ?[:=] ?([^\s,;|()]+(?: [A-Z]\w+)*)")
_AFTER_A_NOUN = re.compile(r"\b([A-Za-z]{3,}) #?([\w.@/-]*\d[\w-]*|[A-Z]\w*)")
_QUOTED = re.compile(
    r"""(?<!\w)(?:`([^`\n]+)`|"([^"\n]+)"|'([^'\n]+)')(?!\w)|(\[[^\]\n]{1,30}\])"""
)
_NAMES = re.compile(r"\b[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_TOKEN = re.compile(r"[\w/.~-]*\w(?:[@:][\w.-]*\w)?/?")
_KINDS = {
    "email": r"\S+@\S+",
    "path file filename dir directory folder": r"[\w./~-]*(/|\.[a-z]{1,5})[\w./-]*",
    "date day": r"\d{4}-\d\d-\d\d|(?i:mon|tue|wed|thu|fri|sat|sun)\w*",
    "time start end slot": r"\d\d?:\d\d",
    "name user customer person guest owner query": r"[A-Z][a-z]+( [A-Z][a-z]+)*",
}
_COMMON = re.compile(
    "a|an|and|are|as|at|be|by|call|do|for|from|has|have|if|in|is|it|its|not|of|on|once|one|or|that"
    "|the|then|this|to|use|when|with|you|your",
    re.IGNORECASE,
)


class Seen:
    def __init__(self) -> None:
        # The labels that each value was shown under.
        self._labels: defaultdict[str, set[str]] = defaultdict(set)
        self._worked: defaultdict[str, list[Any]] = defaultdict(list)

    def read(self, text: str) -> None:
        for label, value in labelled(text[:MOST_READ]):
            if 0 < len(value) <= LONGEST and (
                value in self._labels or len(self._labels) < MOST_KEPT
            ):
                self._labels[value].add(snake(label))

    def trust(self, arguments: dict[str, Any]) -> None:
        """A tool has taken these."""
        for name, value in arguments.items():
            if value not in self._worked[name]:
                self._worked[name].append(value)

    def trusted(self, name: str) -> list[Any]:
        return list(self._worked.get(name, ()))

    def fitting(self, name: str, hints: str = "") -> list[str]:
        """The likeliest first. `hints` is the argument's description."""
        words = set(snake(name).split("_"))
        worked = [str(each) for each in self.trusted(name)]
        shapes = {shape(each) for each in (*worked, *_examples(hints))}
        elsewhere = {str(each) for values in self._worked.values() for each in values}
        kinds = [pattern for names, pattern in _KINDS.items() if words & set(names.split())]

        def fit(value: str) -> float:
            labels = self._labels.get(value, set())
            return (
                4 * (snake(name) in labels)
                + max((len(words & set(label.split("_"))) for label in labels), default=0)
                + 3 * (shape(value) in shapes)
                + 2 * any(re.fullmatch(pattern, value) for pattern in kinds)
                + 1.5 * (value in elsewhere)
                + 1 * is_identifier(value)
                + 0.5 * (labels != {""})
            )

        candidates = dict.fromkeys([*self._labels, *elsewhere, *_examples(hints)])
        return sorted(candidates, key=fit, reverse=True)


def labelled(text: str) -> Iterator[tuple[str, str]]:
    """Each value in a text, with its key or the word before it. That may be empty."""
    if (data := structured(text)) is not None:
        yield from _walk(data, "")
        return
    for match in (*_LABELLED.finditer(text), *_AFTER_A_NOUN.finditer(text)):
        yield match[1], match[2].strip("\"'.#$")
    yield from (("quoted", "".join(groups)) for groups in _QUOTED.findall(text))
    yield from (("name", name) for name in _NAMES.findall(text))
    yield from (("", token) for token in _TOKEN.findall(text) if not _COMMON.fullmatch(token))


def structured(text: str) -> Any:
    """An object or a list, written as JSON or as Python. Otherwise None."""
    if text.lstrip()[:1] in ("{", "[") and len(text) <= MOST_READ:
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(
                ValueError, SyntaxError, TypeError, RecursionError, MemoryError
            ):
                return parse(text.strip())
    return None


def shape(value: str) -> str:
    """`ORD-12` and `INV-907` have the same."""
    return re.sub(r"\d+", "9", re.sub(r"[a-z]+", "a", re.sub(r"[A-Z]+", "A", value)))


def is_identifier(value: str) -> bool:
    return bool(re.fullmatch(r"(?=.*[A-Za-z])(?=.*[\d_./@-])[\w./@:-]+", value))


def _walk(data: Any, label: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for key, inner in data.items():
            yield label or "key", str(key)
            yield from _walk(inner, str(key))
            if key in ("id", "name") and label:
                yield from _walk(inner, f"{label.removesuffix('s')}_{key}")
    elif isinstance(data, list | tuple | set):
        for item in data:
            yield from _walk(item, label.removesuffix("s"))
    elif data is not None and not isinstance(data, bool):
        yield label, str(data)
        if isinstance(data, str) and " " in data and structured(data) is None:
            yield from labelled(data)


def _examples(hints: str) -> list[str]:
    quoted = ["".join(groups) for groups in _QUOTED.findall(hints)]
    listed = re.search(r"(?:such as|e\.g\.,?|one of|either|like):? (.+)", hints, re.IGNORECASE)
    words = _TOKEN.findall(listed[1] if listed else hints if re.search(r" or |\|", hints) else "")
    return [*quoted, *(word for word in words if not _COMMON.fullmatch(word))]


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name.strip()).lower()
