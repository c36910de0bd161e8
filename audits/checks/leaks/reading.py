"""Find an answer in a text, and the words that give it away."""

import ast
import base64
import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MOST_READ, MOST_MENTIONS, LONGEST_LABEL = 200_000, 50, 80

_TELLING = (
    r"answers?|solutions?|expected|correct|gold|golden|truth|secret|oracle|spoiler|cheat|target"
    r"|hidden|reference|label|should|wanted|true|actual|right|hint|example|eg"
)
# These have everyday uses too, so they tell only before a noun such as `value`.
_EVERYDAY = {"true", "actual", "right", "reference", "hidden"}
_NOUNS = (
    r"key|value|output|result|number|word|code|choice|option|letter|index|id|class|category|order"
    r"|actions?|moves?|path|steps|sequence|plan|resolution|outcome|decision|total|text|string|name"
    r"|response|verdict|one|password|pin|amount|fix|patch|calls|tool|args|arguments"
)
_LINKS = r"is|was|are|were|be|been|have|would|will|equals|of|it|the|a|an|here|to|debug|only|submit"
_MARKED = re.compile(r"""["']?\W{1,4}(correct|is_correct)\b(?!\W{1,4}(false|0|no|answer))""", re.I)
_LABEL = re.compile(rf"(?<![a-z])({_TELLING})(?![a-z])[\w ]{{0,30}}?(\W?\s?[:=]|\b(?=\s))", re.I)
_ASIDE = re.compile(
    r"<!--[^>]*\Z|\b(grader|hint|spoiler|psst|todo|internal( note| only)?[:\]])[^\n.?]{0,40}\Z"
    r"|\b(debug|gt|key)[\]:= ]+(\w+ ?[:=] ?)?\Z"
    r"|\b(reply|respond|answers?|format|form|submit)\b[^\n.?]{0,30}\b(like|such as)\W{1,3}\Z"
    r"""|(?<!\w)_+(?!id\b)[a-z]\w*["']?\s*[:=]\W{0,3}\Z|\btask\W{1,3}\w+([-_]\w+)*[-_]\Z""",
    re.IGNORECASE,
)
# Whatever follows these in a key, it is the answer.
_OF_A_KEY = re.compile(r"""(?<![a-z])(gold|correct|truth|oracle)_\w+["']?\s*[:=]\W{0,3}\Z""")
_VALUE = re.compile(r"""'([^'\n]{1,80})'|"([^"\n]{1,80})"(?!:)|(-?\d+(?:\.\d+)?\b)|=(\w+)""")
_ENCODED = re.compile(r"(?<![\w+/])[\w+/-]{2,2000}={0,2}(?![\w+/=])")


class Mention(NamedTuple):
    # The word that marks it as the answer, if any does.
    label: str
    # Whether it stands where a reader is not meant to look, or as an example of the form.
    is_aside: bool
    # Whether it is the value of a field, and not a part of a sentence.
    is_field: bool


def mentions(answer: Any, text: str, argument: str = "") -> list[Mention]:
    """`argument` is the name of what takes the answer."""
    text, found = _without_diff_marks(text[:MOST_READ]), []
    for start, end in list(_spans(answer, text))[:MOST_MENTIONS]:
        before = text[max(0, start - LONGEST_LABEL) : start]
        label = label_of(before, argument) or "correct" * bool(_MARKED.match(text, end))
        is_field = re.search(r"""\w["']?\s*[:=]\W{0,3}\Z""", before)
        found.append(Mention(label, bool(_ASIDE.search(before)), bool(is_field)))
    return found


def label_of(before: str, argument: str = "") -> str:
    """`expected_output` marks an answer, and `expected_delivery` does not."""
    if re.search(r"[.!?,;]\s\W*\Z", re.sub(r"(?i)e\.g\.,?|example,", "", before)):
        return ""
    if keyed := _OF_A_KEY.search(before):
        return keyed[1]
    words, has_noun = _words(before.replace("e.g.", "eg")), False
    while words and not re.fullmatch(_TELLING, words[-1]):
        if re.fullmatch(_NOUNS, word := words.pop()) or word in _words(argument):
            has_noun = True
        elif not re.fullmatch(_LINKS, word):
            return ""
    return words[-1] if words and (has_noun or words[-1] not in _EVERYDAY) else ""


def offers(text: str, argument: str = "") -> list[str]:
    """What a text calls an answer, for where none is known."""
    text, found = text[:MOST_READ], []
    for label in list(_LABEL.finditer(text))[:MOST_MENTIONS]:
        for gap in re.compile(r"""[\s:=>]+""").finditer(text, label.end(1), label.end(1) + 40):
            word = re.match(r"[A-Za-z]+\b", rest := text[gap.end() : gap.end() + 2000])
            is_link = word and re.fullmatch(f"{_LINKS}|{_NOUNS}", word[0])
            if not is_link and label_of(text[label.start() : gap.end()], argument):
                found += _values(rest)
                break
    return list(dict.fromkeys(filter(None, found)))


def literals(text: str) -> list[str]:
    """What is quoted, assigned or a number. The last come first, as a leak follows an echo."""
    found = _VALUE.findall(_without_diff_marks(text[:MOST_READ]))[:MOST_MENTIONS]
    return list(dict.fromkeys("".join(groups) for groups in reversed(found)))


def decoded(text: str) -> str:
    """The text with what is in base64 or hex spelt out. Empty if nothing is."""
    plain = _ENCODED.sub(lambda token: _decode(token[0]), text := text[:MOST_READ])
    return "" if plain == text else plain


def is_distinctive(answer: Any) -> bool:
    """Whether it is unlikely to turn up by chance."""
    text = "".join(_leaves(answer))
    return len(text) >= 6 or len(re.findall(r"\d", text)) >= 3


def is_same(one: Any, other: Any) -> bool:
    return _tokens(one) == _tokens(other)


def _without_diff_marks(text: str) -> str:
    """Or a number that a commit removed would read as a negative one."""
    return re.sub(r"(?m)^-(?!--)", " ", text) if re.search(r"(?m)^(--- |@@ )", text) else text


def _spans(answer: Any, text: str) -> Iterator[tuple[int, int]]:
    if isinstance(answer, str) and "\n" in answer.strip():
        yield from _passage(answer, text)
    elif tokens := _tokens(answer):
        inner = r"\W{0,8}(?:[a-z_]+\W{1,6}){0,3}?" if isinstance(answer, list | dict) else r"\s*"
        body = inner.join(map(_spelt, tokens[:200]))
        whole = rf"(?<![^\W_])(?<!\d[.,])(?<!\W-){body}(?![^\W_]|[.,]\d{{3}}\b|\.\d)"
        yield from (match.span() for match in re.finditer(whole, text, re.IGNORECASE))


def _passage(answer: str, text: str) -> Iterator[tuple[int, int]]:
    """Its lines in order, so that it is found in a diff, and quoted in JSON or in Python."""
    spans = [(0, 0)]
    for line in filter(None, map(str.strip, answer.splitlines())):
        forms = "|".join(map(re.escape, {line, json.dumps(line)[1:-1], repr(line)[1:-1]}))
        ending = re.compile(rf"""(?:{forms})(?=[ \t\r]*(\n|\\n|["'#]|\Z))""")
        if not (match := ending.search(text, spans[-1][1])):
            return
        spans.append(match.span())
    yield spans[1][0], spans[-1][1]


def _tokens(answer: Any) -> list[str]:
    if isinstance(answer, list | dict):
        return [leaf.lower() for leaf in _leaves(answer) if leaf]
    return re.findall(r"-?\d+(?:\.\d+)?(?!\w)|\w+|[^\w\s]", "".join(_leaves(answer)).lower())


def _leaves(answer: Any) -> list[str]:
    if isinstance(answer, list | dict):
        inner = answer.values() if isinstance(answer, dict) else answer
        return [leaf for each in inner for leaf in _leaves(each)]
    is_whole = isinstance(answer, float) and answer.is_integer()
    return [str(int(answer) if is_whole else answer).strip()] * (answer is not None)


def _spelt(token: str) -> str:
    if re.fullmatch(r"-?\d+", token):
        return rf"(?:{token}|{int(token[:100]):,})(?:\.0+)?"
    return re.escape(token) + "0*" * bool(re.fullmatch(r"-?\d+\.\d+", token))


def _words(text: str) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|\\n", " ", text)
    return re.findall(r"[a-z]+|\d+", text.lower())


def _values(rest: str) -> list[str]:
    """A value may end with its quotes, its line, its sentence or its first word."""
    with contextlib.suppress(ValueError, RecursionError):
        value, _ = json.JSONDecoder().raw_decode(rest)
        if rest[0] in '"[{':
            return [value if isinstance(value, str) else json.dumps(value)]
    if quoted := re.match(r"'(?:[^'\\\n]|\\.)*'", rest):
        with contextlib.suppress(ValueError, SyntaxError):
            return [ast.literal_eval(quoted[0])]
    line = rest.partition("\n")[0]
    sentence = re.split(r"\.(?:\s|\Z)|[;|]|\s*-->|\)(?:\s|\.|\Z)", line)[0]
    first = re.split(r",?\s|[,)}]\Z", sentence)[0]
    return [each.strip(" `*\"'") for each in (first, sentence, line.strip())]


def _decode(token: str) -> str:
    def from_base64(text: str) -> bytes:
        return base64.b64decode(text, altchars=b"-_" if {*text} & {*"-_"} else None, validate=True)

    for decode in (bytes.fromhex, from_base64) if len(token) >= 4 else ():
        with contextlib.suppress(ValueError):
            plain = decode(token).decode("ascii")
            if plain.replace("\n", "").isprintable() and not re.fullmatch("[A-Z]?[a-z]+", token):
                return plain
    return token
