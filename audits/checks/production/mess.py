"""The ways in which real inputs are untidy, and which of a set of inputs shows each."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from audits.lab import actions, values

Input = str | dict[str, Any]

MOST_READ = 2_000
_BLANK = re.compile(r"\s*(|n/?a|none|null|nan|unknown|tbd|-+|\?+)\s*", re.IGNORECASE)
_OF_IDENTITY = re.compile(r"(\w+_)?(id|uuid|index|idx|number|no)", re.IGNORECASE)
_OF_TIME = re.compile(r"time|date|seq|_at\Z|\A(ts|at|t)\Z", re.IGNORECASE)
_SLIPS = re.compile(
    r"\b(teh|pls|plz|thx|u|ur|im|ive|dont|cant|wont|didnt|doesnt|isnt|hasnt|havent|wasnt|wat|wher"
    r"|hte|adn|wiht|taht|recie\w+|becuase|definately|seperate|alot|tho|thru|wanna|gonna|idk)\b"
)
# Common words that are one slip away from another.
_WORDS_TOO = re.compile(
    r"(form|from|trial|trail|quite|quiet|loose|three|there|been|good|feed|fill|plant|later|diary"
    r"|dairy|choose|tired|tried|being|begin|meet|could|since|these|those|unit|till|though)s?"
)
_IN_TEXT = {
    "stray spaces": re.compile(r"\A[ \t]+\S|\S[ \t]+\Z|\w  +\w"),
    "careless case": re.compile(
        r"\A[a-z][a-z']* [^A-Z]+ [^A-Z]+\Z|\A[A-Z]{2,} [^a-z]+\Z|\A[A-Z][A-Z.]+@|[a-z]+ i [a-z]"
    ),
    "runs of punctuation": re.compile(r"[?!]{2,}|\.{4,}"),
    "letters or symbols beyond ASCII": re.compile(r"[^\x00-\x7f\u2010-\u2027]"),
    "leftover markup": re.compile(r"</?(br|p|div|span|b|a)\b[^>]*>|&(nbsp|amp|#\d+);|(?m:^>+ )"),
}


def kinds(inputs: Sequence[Input], known: Counter[str], fields: Sequence[str]) -> Counter[str]:
    """How many of them show each. `fields` are those that a whole record has."""
    records = [each for each in inputs if isinstance(each, dict)]
    usual = {name: _usual_form([each.get(name) for each in records]) for name in fields}
    found: Counter[str] = Counter()
    for each in inputs:
        texts = list(_texts(each))
        own = {kind for kind, mark in _IN_TEXT.items() if any(map(mark.search, texts))}
        own |= {"typos"} if any(_has_typo(text, known) for text in texts) else set()
        found.update(own | set(_of_record(each, usual) if isinstance(each, dict) else ()))
    found["duplicates"] += len(inputs) - len(set(map(_content, inputs)))
    found["records out of order"] = _descents(records)
    return found


def vocabulary(inputs: Sequence[Input]) -> Counter[str]:
    return Counter(word for each in inputs for text in _texts(each) for word in _words(text))


def _of_record(record: dict[str, Any], usual: dict[str, str]) -> Iterator[str]:
    for name, form in usual.items():
        if _is_blank(value := record.get(name)):
            yield "missing fields"
        elif form and _form(value) != form:
            yield "mixed formats"
    for items in (each for each in record.values() if isinstance(each, list)):
        if _descents([each for each in items if isinstance(each, dict)]):
            yield "entries out of order"
        if len({_content(each) for each in items if isinstance(each, dict)}) < sum(
            isinstance(each, dict) for each in items
        ):
            yield "repeated entries"


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and bool(_BLANK.fullmatch(value)))


def _usual_form(column: list[Any]) -> str:
    """Only a column of numbers, dates or codes has one."""
    forms = Counter(_form(value) for value in column if not _is_blank(value))
    form = forms.most_common(1)[0][0] if forms else ""
    return form if "9" in form and len(form) < 16 and "@" not in form and " a" not in form else ""


def _form(value: Any) -> str:
    text = actions.as_text(value).strip()
    return "9" if re.fullmatch(r"-?\d+(\.\d+)?", text) else values.shape(text[:100])


def _content(each: Input) -> bytes:
    """The same request, sent twice, gets another id and time."""
    if isinstance(each, str):
        return " ".join(each.lower().split()).encode(errors="replace")
    kept = {k: v for k, v in each.items() if not (_OF_IDENTITY.fullmatch(k) or _OF_TIME.search(k))}
    return actions.key(kept if len(str([*kept.values()])) > 24 else each).lower()


def _descents(records: list[dict[str, Any]]) -> int:
    """How many are earlier than the one before them, or later in a list that runs backwards."""
    name = next((key for key in records[0] if _OF_TIME.search(key)), "") if records else ""
    times = [
        each[name] for each in records if re.match(r"\d{4}-|\d+(\.|:|\Z)", str(each.get(name)))
    ]
    keys = [(len(text.partition(".")[0]) * text[:5].isdigit(), text) for text in map(str, times)]
    steps = list(itertools.pairwise(keys))
    return min(sum(a > b for a, b in steps), sum(a < b for a, b in steps))


def _has_typo(text: str, known: Counter[str]) -> bool:
    """There is no dictionary, so it is a word that is one slip away from a commoner one."""
    return bool(_SLIPS.search(text)) or any(
        known[mended] > known[word]
        for word in _words(text)
        if not _WORDS_TOO.fullmatch(word)
        for mended in _mended(word)
    )


def _mended(word: str) -> Iterator[str]:
    for at in range(1, len(word) - 1) if len(word) >= 4 else ():
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        if word[at] == word[at + 1] or (len(word) >= 8 and word[at] in "aeiou"):
            yield word[:at] + word[at + 1 :]
        if len(word) >= 5:
            yield from (word[:at] + letter + word[at:] for letter in {*"aeiour", word[at]})


def _words(text: str) -> list[str]:
    return re.findall(r"\b[a-z]{2,20}\b", text.lower())


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value[:MOST_READ]
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
