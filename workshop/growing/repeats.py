"""Whether a new question is one that a table has already."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

# The share of their words that two questions with one answer have in common. A paraphrase of a
# held-out task spoils a benchmark, and one of any other only wastes a little.
ALIKE, ALIKE_IF_HELD_OUT = 0.8, 0.5

# A sign counts as a word, since 7 - 2 is not 7 + 2. So does each character of Chinese or Japanese.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[-+*/^=<>%\u00d7\u00f7\u2212]")

Words = tuple[str, ...]


class Known(NamedTuple):
    place: str
    is_held_out: bool
    words: Words


def words(text: str) -> Words:
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def mentions(text: str, name: str) -> bool:
    return _holds(words(text), words(name))


def without(text: str, name: str) -> str:
    return f" {' '.join(words(text))} ".replace(f" {' '.join(words(name))} ", " ") if name else text


class Index:
    def __init__(self) -> None:
        self._by_text: dict[tuple[Words, Words], Known] = {}
        self._by_answer = defaultdict[Words, list[Known]](list)

    def add(self, place: str, question: str, answer: str, setting: str, is_held_out: bool) -> None:
        """`setting` is whatever else the player is shown."""
        known = Known(place, is_held_out, words(question))
        if is_held_out or (known.words, words(setting)) not in self._by_text:
            self._by_text[known.words, words(setting)] = known
        self._by_answer[words(answer)].append(known)

    def same(self, question: str, setting: str) -> Known | None:
        return self._by_text.get((words(question), words(setting)))

    def like(self, question: str, answer: str, setting: str, start: str = "") -> Known | None:
        """A held-out task that leads from a walk's `start` to its answer is one, in any words."""
        asked, named = set(words(question)), words(start)

        def is_alike(known: Known) -> bool:
            shared = len(asked & set(known.words)) / (len(asked | set(known.words)) or 1)
            if known.is_held_out:
                return shared >= ALIKE_IF_HELD_OUT or _holds(known.words, named)
            return shared >= ALIKE

        alike = filter(is_alike, self._by_answer.get(words(answer), ()))
        found = filter(None, [self.same(question, setting), *alike])
        return max(found, key=lambda known: known.is_held_out, default=None)


def _holds(text: Words, part: Words) -> bool:
    return bool(part) and f" {' '.join(part)} " in f" {' '.join(text)} "
