"""Cut text into short terms, so that any part of it has only terms that the whole has.

Words would not do: Chinese has no spaces, Korean joins particles on, and code is punctuation.
"""

import functools
import re

LONGEST_CACHED = 24
# Terms are three characters long, except for these, which say enough when they are shorter.
_TELLING = re.compile(r"[^a-z0-9 ]")
_PAIRS = re.compile(r"(?=([^\x00-\x7f].))")
_JOINTS = re.compile(r"(?=(.. ..))")


def of_text(text: str) -> str:
    """The terms of a folded text, with spaces between them."""
    words = set(text.split())
    terms = [(_cached if len(word) <= LONGEST_CACHED else _of_word)(word) for word in words]
    return " ".join(terms + _joints(text))


def of_part(part: str) -> set[str]:
    """Its first and last words may go on beyond it, so those ends get no space."""
    words = part.replace(" ", " \n ").split("\n")
    return {*(term for word in words for term in _terms(word)), *_joints(part)}


def _joints(text: str) -> list[str]:
    """Where two words meet, which tells a phrase from its words in another order."""
    return [gram.encode().hex() for gram in set(_JOINTS.findall(text))]


def _of_word(word: str) -> str:
    return " ".join(_terms(f" {word} "))


_cached = functools.lru_cache(maxsize=20_000)(_of_word)


def _terms(word: str) -> list[str]:
    """In hexadecimal, which no query language or tokenizer reads anything into."""
    grams = [word[start : start + 3] for start in range(len(word) - 2)]
    grams += _TELLING.findall(word)
    if not word.isascii():
        grams += _PAIRS.findall(word)
    return [gram.encode().hex() for gram in set(grams)]
