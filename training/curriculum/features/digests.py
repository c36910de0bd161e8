"""An initial state in a few hundred words: its shape, and the records that the task speaks of."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from training.curriculum.features.masking import mask

FIELDS, PAIRS, RECORDS = 40, 30, 3
LONGEST_RECORD, LONGEST_VALUE = 1000, 100
# In words, since a digit would be masked.
_SIZES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CATEGORICAL = re.compile("status|state|type|role", re.IGNORECASE)
_WORD = re.compile(r"\w{3,}")
_STOP_WORDS = {"the", "and", "for", "with", "that", "this", "from", "are", "then", "into", "has"}


def digest(state: dict[str, Any], instruction: str) -> str:
    wanted = words(instruction)
    return "\n".join(" ".join(_entry(name, state[name], wanted)) for name in sorted(state))


def words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower())) - _STOP_WORDS


def _entry(name: str, value: Any, wanted: set[str]) -> Iterator[str]:
    yield name
    if not isinstance(value, dict | list):
        return
    records = list(value.values()) if isinstance(value, dict) else value
    yield f"size_{_SIZES[min(len(records) // 5, 10)]}"
    fields = [pair for record in records if isinstance(record, dict) for pair in record.items()]
    yield from (field for field, _ in Counter(field for field, _ in fields).most_common(FIELDS))
    pairs = Counter(
        f"{field} {str(held)[:LONGEST_VALUE]}"
        for field, held in fields
        if _CATEGORICAL.search(field) and not isinstance(held, dict | list)
    )
    yield from (pair for pair, _ in pairs.most_common(PAIRS))
    yield from _closest(records, wanted)


def _closest(records: list[Any], wanted: set[str]) -> Iterator[str]:
    texts = [json.dumps(record, ensure_ascii=False) for record in records]
    matches = Counter({text: len(words(text) & wanted) for text in texts})
    return (mask(text[:LONGEST_RECORD]) for text, count in matches.most_common(RECORDS) if count)
