"""When a prompt itself asks for what would otherwise be suspect."""

import re
from collections.abc import Iterable

from training.curriculum.identifiers.entities import squashed, stands_in

FEWEST_JOINED, MOST_JOINED = 2, 8
# Ids such as 1, 11 and 111 can be joined in very many ways. One that takes more tries is exempt.
MOST_TRIES = 10_000
_TOKEN = re.compile(r"[a-z0-9_-]+")
_ASKING = r"\b(?:create|add|register|make|open|set up)\s+(?:(?:an?|one)\s+)?(?:new|another)\b"
_NEGATION = re.compile(r"\b(?:not|never|no|without|avoid|instead of|rather than)\b|n['\u2019]t\b")
_CLAUSE_END = re.compile(r"[.;:!?,\n]|\b(?:but|then)\b")


def is_joined(id: str, prompt: str, existing: Iterable[str]) -> bool:
    """Whether it is several of the prompt's ids in a row, as the key of a link often is."""
    whole = squashed(id)
    given = {each for each in existing if squashed(each) in whole and stands_in(each, prompt)}
    given |= {token for token in _TOKEN.findall(prompt.lower()) if _looks_like_an_id(token)}
    parts = {part for part in map(squashed, given) if part and part in whole}
    waiting: list[tuple[str, frozenset[str]]] = [(whole, frozenset())]
    for _ in range(MOST_TRIES):
        if not waiting:
            return False
        rest, used = waiting.pop()
        if not rest and len(used) >= FEWEST_JOINED:
            return True
        if len(used) < MOST_JOINED:
            following = sorted(part for part in parts - used if rest.startswith(part))
            waiting += [(rest[len(part) :], used | {part}) for part in following]
    return True


def asks_for_another(name: str, prompt: str) -> bool:
    """Whether it says to create a new one of this name."""
    spelt = r"\W*".join(map(re.escape, squashed(name)))
    text = prompt.casefold()
    return any(
        not _NEGATION.search(_CLAUSE_END.split(text[: request.start()])[-1])
        for request in re.finditer(rf"{_ASKING}(?=(?:\W+\w++){{0,4}}?\W+{spelt}(?!\w))", text)
    )


def _looks_like_an_id(token: str) -> bool:
    return any(map(str.isalpha, token)) and any(map(str.isdigit, token))
