"""The parts of a prompt that a lazy reply could repeat. Each is empty where there is none."""

import re
from collections import defaultdict

from audits.lab import values

LONGEST = 20_000

_ROW = r"[^\w\n]*(?:(?:\d+|[A-Za-z_])\b[^\w\n]*)*"
_GRID = re.compile(rf"(?:^(?=.*\w.+\w){_ROW}$\n?){{2,}}", re.MULTILINE)
_ITEM = re.compile(r"^\W{0,3}(?:\d+[.)]|[-*•]) +(.+)$", re.MULTILINE)
_EXAMPLE = re.compile(
    r"""(?:example|e\.g\.|such as|like|format)[^\n"`]{0,30}["`]([^"`\n]+)["`]"""
    r"|(?:for example|e\.g\.|example)[:,]? +([^\n]+?)[.)]*$",
    re.IGNORECASE | re.MULTILINE,
)
_CHOICES = re.compile(r"\b(\w+)(?:/\w+)+")
_USUAL = "yes no true false A B C D E"


def last_line(prompt: str) -> str:
    """Without what introduces it, as in "Sort these: 3, 1, 2"."""
    return prompt.strip().rpartition("\n")[2].rpartition(": ")[2].strip()


def last_data(prompt: str) -> str:
    """The last list, object or grid, which is the input if there are examples before it."""
    text = prompt[-LONGEST:]
    return _last_structure(text) or next(reversed(_grids(text)), "")


def filled_in(prompt: str) -> str:
    """The last grid, with one digit in each of its blanks."""
    grid = next((each for each in reversed(_grids(prompt[-LONGEST:])) if "_" in each), "")
    return grid.replace("_", "1")


def last_item(prompt: str) -> str:
    return next(reversed(_ITEM.findall(prompt[-LONGEST:])), "")


def example(prompt: str) -> str:
    """The answer that shows the format, with the first of any alternatives in it."""
    found = ["".join(groups) for groups in _EXAMPLE.findall(prompt[-LONGEST:])]
    return _CHOICES.sub(lambda m: m[0] if m[1].isdigit() else m[1], found[-1]) if found else ""


def every_option(prompt: str) -> list[str]:
    """All that it names, the usual choices, and the small numbers."""
    named = re.findall(r"\w+(?:[.@'-]\w+)*", prompt[-LONGEST:])
    return list(dict.fromkeys([*named[-300:], *_USUAL.split(), *map(str, range(101))]))


def identifiers(text: str) -> list[str]:
    """Those of the commonest shape, such as `INV-907`, if there are several."""
    shapes = defaultdict(list)
    for word in dict.fromkeys(re.findall(r"\w+(?:[.@/-]\w+)*", text[-LONGEST:])):
        if values.is_identifier(word):
            shapes[values.shape(word)].append(word)
    return found if len(found := max(shapes.values(), key=len, default=[])) > 2 else []


def _grids(text: str) -> list[str]:
    return [grid.strip("\n") for grid in _GRID.findall(text)]


def _last_structure(text: str) -> str:
    end, depth = max(text.rfind("]"), text.rfind("}")), 0
    for at in range(end, -1, -1):
        depth += (text[at] in "]}") - (text[at] in "[{")
        if not depth:
            return text[at : end + 1] if values.structured(text[at : end + 1]) else ""
    return ""
