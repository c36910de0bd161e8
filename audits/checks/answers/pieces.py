"""Take an answer apart and put it together again, whether it is text or a typed value."""

import contextlib
import json
import re
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from audits.lab import actions, arguments, values

NUMBER = re.compile(r"\d+(?:\.\d+)?")
WORD = re.compile(r"""\b(?!(?i:true|false|null|none)\b)[^\W\d]{2,}\b(?!["']:)""")
_SEPARATORS = ("\n", "; ", ";", ", ", ",", " ")


class Pieces(NamedTuple):
    items: list[Any]
    join: Callable[[list[Any]], Any]
    # Words in a row may be a sentence, some of which says as much as all.
    are_words: bool = False


def of(answer: Any) -> Pieces:
    """Its rows, entries or words. What has no parts is one piece."""
    if isinstance(answer, list | tuple):
        return Pieces(list(answer), list)
    if isinstance(answer, dict):
        return Pieces(list(answer.items()), dict)
    if not isinstance(answer, str):
        return Pieces([answer], lambda items: items[0])
    if isinstance(data := values.structured(answer), list | dict):
        inner, write = of(data), json.dumps if is_json(answer) else repr
        return Pieces(inner.items, lambda items: write(inner.join(items)))
    if number(answer) is None:
        for separator in _SEPARATORS:
            if len(items := [each for each in answer.split(separator) if each.strip()]) > 1:
                are_numbers = all(number(item) is not None for item in items)
                return Pieces(items, separator.join, separator == " " and not are_numbers)
    return Pieces([answer], " ".join)


def number(value: Any) -> float | None:
    if not isinstance(value, bool):
        with contextlib.suppress(ValueError, TypeError, OverflowError):
            if abs(read := float(value.replace(",", "") if _is_grouped(value) else value)) < 1e300:
                return read
    return None


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def with_numbers(answer: Any, filler: Any) -> Any:
    """The same shape, with this in place of every number."""
    match answer:
        case bool() | None:
            return answer and False
        case list() | tuple():
            return [with_numbers(each, filler) for each in answer]
        case dict():
            return {key: with_numbers(each, filler) for key, each in answer.items()}
        case str():
            return re.sub(rf"-?{NUMBER.pattern}(?![\"']:)", str(filler), answer)
    return filler


def without_words(answer: Any, kept: Container[str]) -> Any:
    """The same shape, with nonsense in place of every word but these."""
    match answer:
        case list() | tuple():
            return [without_words(each, kept) for each in answer]
        case dict():
            return {key: without_words(each, kept) for key, each in answer.items()}
        case str():
            return WORD.sub(lambda word: word[0] if word[0] in kept else arguments.NONSENSE, answer)
    return answer


def wrong(piece: Any) -> Any:
    """Of the same kind as a right one."""
    match piece:
        case bool():
            return not piece
        case int() | float():
            return 1 - piece if piece in (0, 1) else piece * 2 + 7
        case (key, value) if isinstance(piece, tuple):
            return key, wrong(value)
        case list():
            return [wrong(each) for each in piece]
        case dict():
            return {key: wrong(each) for key, each in piece.items()}
        case str() if re.search(r"\d", piece):
            return re.sub(r"\d", lambda digit: "1056789234"[int(digit[0])], piece)
    return arguments.NONSENSE


def gist(value: Any) -> str:
    """What two spellings of one answer have in common."""
    text = actions.as_text(value).casefold()
    text = re.sub(r"(?<=\d)\.0+(?!\d)|\.\s*\Z", "", text)
    return re.sub(r"""[\s"'`,()\[\]{}]+""", " ", text).strip()


def outline(value: Any) -> str:
    """The same for answers of one kind, such as dates or lists of numbers."""
    return "".join(sorted(set(values.shape(actions.as_text(value)[:200]).lower()) - {"-"}))


def typed(text: str, schema: dict[str, Any]) -> Any:
    """As an argument of that type would hold it. None if it cannot."""
    match arguments.kind(schema):
        case "string":
            return text
        case "integer" | "number":
            read = number(text)
            return int(read) if read is not None and read.is_integer() else read
        case "array" if not isinstance(values.structured(text), list):
            inner = schema.get("items")
            items = of(text.strip().rstrip(".?")).items
            fitted = [
                typed(str(i).strip(), inner if isinstance(inner, dict) else {}) for i in items
            ]
            return [item for item in fitted if item is not None] or None
    return values.structured(text)


def _is_grouped(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", value))
