"""The options of a multiple-choice row, in the shapes that tables give them."""

import ast
import json
import re
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

from ...wire import Json
from .rules import BadTask, quoted

_LETTERED = re.compile(r"\s*\(?([A-Za-z])[.):]\s*(\S.*)", re.DOTALL)
_LETTERED_LINE = re.compile(r"^[ \t]*\(?([A-Z])[.):][ \t]+(\S.*)$", re.MULTILINE)
_COLUMN_LABEL = re.compile(r"(\d+|[a-z])\Z")


class Choice(NamedTuple):
    label: str  # The table's own. A player always sees letters.
    text: str


def in_columns(task: Json, columns: list[str]) -> list[Choice]:
    if len(columns) == 1:
        choices = _in_cell(task.get(columns[0], ""))
    else:
        choices = [Choice(_label(column), _text(task.get(column, ""))) for column in columns]
    while choices and not choices[-1].text:
        choices.pop()
    if gap := next((choice for choice in choices if not choice.text), None):
        raise BadTask(f"its option {gap.label} is empty.")
    if len(choices) > len(LETTERS):
        raise BadTask(f"it has {len(choices)} options, and the limit is {len(LETTERS)}.")
    return choices


def in_prompt(prompt: str) -> list[Choice]:
    """The options that a prompt lists itself, one to a line."""
    choices = [Choice(label, text.strip()) for label, text in _LETTERED_LINE.findall(prompt)]
    return choices if _are_lettered([choice.label for choice in choices]) else []


def listing(choices: list[Choice]) -> str:
    return "\n".join(f"{LETTERS[index]}. {choice.text}" for index, choice in enumerate(choices))


def _in_cell(value: Any) -> list[Choice]:
    match _parsed(value) if isinstance(value, str) else value:
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            return list(map(Choice, map(_text, labels), map(_text, texts)))
        case dict(labelled):
            return [Choice(str(label), _text(text)) for label, text in labelled.items()]
        case [{"label": _, "text": _}, *_] as items if all(isinstance(i, dict) for i in items):
            return [Choice(_text(i.get("label", "")), _text(i.get("text", ""))) for i in items]
        case list(items):
            return _lettered(list(map(_text, items)))
    raise BadTask(f"its options, {quoted(value)}, are not a list.", "choices")


def _parsed(text: str) -> Any:
    """A list as pandas or a person writes one into a single cell."""
    if (text := text.strip()).startswith(("[", "{")):
        try:
            return json.loads(text, parse_float=str, parse_int=str)
        except (ValueError, RecursionError):
            return _python_literal(text)
    for separator in "\n|;":
        if separator in text:
            return text.split(separator)
    return None if text else []


def _python_literal(text: str) -> Any:
    if re.search(r"""['"]\s+['"]""", text):  # NumPy's way. Python would join the strings.
        return None
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def _lettered(texts: list[str]) -> list[Choice]:
    matches = [match for text in texts if (match := _LETTERED.fullmatch(text))]
    if len(matches) == len(texts) and _are_lettered([match[1] for match in matches]):
        texts = [match[2] for match in matches]
    return [Choice(LETTERS[index : index + 1], text) for index, text in enumerate(texts)]


def _are_lettered(labels: list[str]) -> bool:
    return len(labels) > 1 and "".join(labels).upper() == LETTERS[: len(labels)]


def _label(column: str) -> str:
    return match[1].upper() if (match := _COLUMN_LABEL.search(column)) else column


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise BadTask(f"its option {quoted(value)} is not text.", "choices")
    return "" if value is None else str(value).strip()
