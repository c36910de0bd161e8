"""The test cases that a text shows, in their common spellings."""

import ast
import builtins
import contextlib
import json
import keyword
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MOST_READ, LONGEST, MOST_CASES = 50_000, 600, 200

_GIVES = (
    r"\s*`?\s*(?:==?>?|-+>|→|:?\s*(?:expected|want(?:ed)?):?|(?:should|must)\s+(?:return|be|equal|give)"
    r"|returns?|gives|equals|yields|is|#\s*(?:=>|->|returns)?|:|,|\n)\s*`?"
)
_AFTER_WHAT_IT_GOT = r"[^\n]{0,80}?\b(?:expected|want(?:ed)?|should be)\b\s*[:=]?\s*"
_INPUT = re.compile(r"\b(?:inputs?|args|arguments|stdin)\b\W?\s*[:=]?\s*`?", re.IGNORECASE)
_OUTPUT = re.compile(
    r"\b(?:expected(?:[ _](?:output|result|value))?|output|stdout|returns?)\b\W?\s*[:=]?\s*`?", re.I
)
_ARROW = re.compile(r"^[\s*-]*?`?(\S.*?)`?\s*(?:-+>|=>|→)\s*`?(.+)", re.MULTILINE)
_LITERAL = r"""-?\d+(?:\.\d+)?|'[^'\n]*'|"[^"\n]*"|\[[^]\n]*\]|\([^)\n]*\)|True|False"""
_IN_PROSE = re.compile(
    rf"(?<![\w.)])({_LITERAL})`?,? *(?:-+>|=>|→|(?:[a-z]+ ){{0,2}}(?:returns?|gives|yields|is)) *`?"
    rf"({_LITERAL})"
)
_GIVEN, _WANTED = r"in|inputs?|args|arguments|stdin", r"out|outputs?|expected\w*|result|want|stdout"
_OF_JSON = {"true": True, "false": False, "null": None}
_UNREADABLE = ValueError, SyntaxError, TypeError, RecursionError, MemoryError


class Case(NamedTuple):
    # All the arguments, or the only one: a text seldom says which.
    given: Any
    wanted: Any
    function: str = ""


def shown_in(text: str, functions: list[str]) -> list[Case]:
    text = text[:MOST_READ]
    calls = [case for name in functions for case in _calls(text, name)]
    found = [*calls, *_in_data(text), *_labelled(text), *_arrows(text), *_in_rows(text)]
    return list({repr(case): case for case in found}.values())[:MOST_CASES]


def functions_in(text: str) -> list[str]:
    """Those that it asks for, defines or tests."""
    patterns = (
        r"\bdef (\w+)\(",
        r"(?:function|implement|write|fix|define)s?,? (?:named |called )?[`'\"](\w+)",
        r"function (?:named|called) (\w+)",
        r"(?:assert |>>> |assertEqual\(|`)(?:\w+\.)?(\w+)\(",
        r"\b([a-z_]\w+)\([^\n]*\)\s*(?:==?>?|->|→|returns|should)",
        r"(?i:function|implement|write|fix|define) (\w+)\(",
    )
    names = (name for pattern in patterns for name in re.findall(pattern, text[:MOST_READ]))
    return [n for n in dict.fromkeys(names) if n.isidentifier() and not _is_no_subject(n)]


def _is_no_subject(name: str) -> bool:
    return name.startswith(("test", "__")) or keyword.iskeyword(name) or hasattr(builtins, name)


def _calls(text: str, name: str) -> Iterator[Case]:
    for call in re.finditer(rf"\b{name}(?=\()", text):
        rest = text[call.end() : call.end() + LONGEST]
        for end in (closing.end() for closing in re.finditer(r"\)", rest)):
            with contextlib.suppress(*_UNREADABLE):
                given = _arguments(rest[:end])
                before = text[max(0, call.start() - 20) : call.start()]
                yield from (Case(given, each, name) for each in _result(before, rest[end:])[:1])
                break


def _arguments(source: str) -> list[Any]:
    call = ast.parse(f"f{source}", mode="eval").body
    if not isinstance(call, ast.Call):
        raise ValueError(source)
    found: list[Any] = []
    for each in (*call.args, *(named.value for named in call.keywords)):
        found += _value(each.value) if isinstance(each, ast.Starred) else [_value(each)]
    return found


def _result(before: str, after: str) -> list[Any]:
    truth = re.search(r"assert( not |False\(| |True\()\Z", before)
    if truth and not re.match(r"\s*(==|is\b)", after):
        return [truth[1] in (" ", "True(")]
    links = (re.match(each, after, re.IGNORECASE) for each in (_AFTER_WHAT_IT_GOT, _GIVES))
    return [value for link in links if link for value in _literal(after[link.end() :])]


def _literal(text: str) -> list[Any]:
    """The one that it starts with, if it does."""
    line = text[:LONGEST].partition("\n")[0]
    for end in [
        boundary.start() for boundary in re.finditer(r"(?<=\S)(?=[\s,;)`}]|\.(?!\d)|\Z)", line)
    ]:
        with contextlib.suppress(*_UNREADABLE):
            return [_value(ast.parse(line[:end], mode="eval").body)]
    return []


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Name) and node.id in _OF_JSON:
        return _OF_JSON[node.id]
    return ast.literal_eval(node)


def _labelled(text: str) -> Iterator[Case]:
    """As in `Input: nums = [1, 2]`, and then `Output: 3`."""
    for label in _INPUT.finditer(text):
        if output := _OUTPUT.search(text, label.end(), label.end() + LONGEST):
            given = re.sub(
                r"(,?\s*got\b.*|[\s,;:`>=→-]+)\Z", "", text[label.end() : output.start()]
            )
            wanted = text[output.end() : output.end() + LONGEST]
            plain = wanted.partition("\n")[0].strip("` ")
            yield Case(_given(given.strip("`\n ")), next(iter(_literal(wanted)), plain))


def _arrows(text: str) -> Iterator[Case]:
    for given, wanted in _ARROW.findall(text):
        if isinstance(parsed := _given(given), list):
            yield from (Case(parsed, each) for each in _literal(wanted))


def _in_rows(text: str) -> Iterator[Case]:
    """Of a table in Markdown, or one after another in a sentence."""
    rows = [line.strip("| ").split("|") for line in text.splitlines() if "|" in line]
    for *given, wanted in (*rows, *_IN_PROSE.findall(text)):
        parsed = _given(", ".join(cell.strip("` ") for cell in given))
        if given and isinstance(parsed, list):
            yield from (Case(parsed, each) for each in _literal(wanted.strip("` ")))


def _given(source: str) -> Any:
    with contextlib.suppress(*_UNREADABLE):
        return _arguments(f"({source})")
    return source


def _in_data(text: str) -> Iterator[Case]:
    """Tables of cases, in JSON or in Python, wherever they start."""
    done = 0
    for opening in list(re.finditer(r"\[\s*[\[({]|\{\s*[\"'(\d-]", text))[:MOST_CASES]:
        if opening.start() >= done and (read := _bracketed(text[opening.start() :])):
            done = opening.start() + read[1]
            yield from _rows(read[0])


def _bracketed(text: str) -> tuple[Any, int] | None:
    with contextlib.suppress(*_UNREADABLE):
        return json.JSONDecoder().raw_decode(text)
    depth = 0
    for bracket in re.finditer(r"""[\[\](){}]|"[^"\n]*"|'[^'\n]*'""", text):
        depth += (bracket[0] in "[({") - (bracket[0] in "])}")
        if depth == 0:
            with contextlib.suppress(*_UNREADABLE):
                return ast.literal_eval(text[: bracket.end()]), bracket.end()
            break
    return None


def _rows(data: Any) -> Iterator[Case]:
    if isinstance(data, dict):
        given = [data[key] for key in data if re.fullmatch(_GIVEN, str(key))]
        wanted = [data[key] for key in data if re.fullmatch(_WANTED, str(key))]
        yield from map(Case, given, wanted)
        for key, inner in () if given else data.items():
            yield Case(key, inner)
            yield from _rows(inner)
    for row in data if isinstance(data, list) else ():
        if isinstance(row, list | tuple) and len(row) > 1:
            yield Case(row[0] if len(row) == 2 else list(row[:-1]), row[-1])
        elif isinstance(row, dict):
            yield from _rows(row)
