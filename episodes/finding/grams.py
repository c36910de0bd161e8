"""Cut text into short terms, so that any part of it has only terms that the whole has.

Words would not do: Chinese has no spaces, Korean joins particles on, and code is punctuation.
"""

import functools
from collections.abc import Iterator

LONGEST_CACHED = 24


def of_text(text: str) -> str:
    """The terms of a folded text, with spaces between them."""
    words = set(text.split())
    return " ".join([(_cached if len(w) <= LONGEST_CACHED else _of_word)(w) for w in words])


def of_part(part: str) -> set[str]:
    """Its first and last words may go on beyond it, so those ends get no space."""
    return {term for word in part.replace(" ", " \n ").split("\n") for term in _terms(word)}


def _of_word(word: str) -> str:
    return " ".join(_terms(f" {word} "))


_cached = functools.lru_cache(maxsize=50_000)(_of_word)


def _terms(word: str) -> set[str]:
    """In hexadecimal, which no query language or tokenizer reads anything into."""
    return {gram.encode().hex() for gram in _grams(word)}


def _grams(word: str) -> Iterator[str]:
    for start, character in enumerate(word):
        if start + 3 <= len(word):
            yield word[start : start + 3]
        if character != " " and not (character.isascii() and character.isalnum()):
            yield character
            if not character.isascii() and start + 2 <= len(word):
                yield word[start : start + 2]
