"""Source code as HTML, a line at a time. Pygments can be made slow, so offload these."""

import html
from collections.abc import Iterable
from typing import Any

from pygments import lexers, token
from pygments.util import ClassNotFound

from environments import offloading

SECONDS = 2

# The first that fits is used.
_CLASSES = {
    token.Comment: "hl-comment",
    token.String: "hl-string",
    token.Number: "hl-constant",
    token.Keyword.Constant: "hl-constant",
    token.Name.Builtin: "hl-constant",
    token.Name.Tag: "hl-constant",
    token.Keyword: "hl-keyword",
    token.Operator.Word: "hl-keyword",
    token.Generic.Deleted: "hl-keyword",
    token.Generic.Inserted: "hl-string",
    token.Generic.Heading: "hl-name",
    token.Generic.Subheading: "hl-name",
    token.Name.Function: "hl-name",
    token.Name.Class: "hl-name",
    token.Name.Decorator: "hl-name",
}


def file(text: str, name: str) -> list[str]:
    try:
        with offloading.time_limit(SECONDS):
            return _lines(lexers.get_lexer_for_filename(name, stripnl=False).get_tokens(text))
    except (ClassNotFound, offloading.TooSlow):
        return plain(text)


def block(text: str, language: str) -> list[str]:
    """A document has many blocks, so the time limit is the caller's to set."""
    try:
        return _lines(lexers.get_lexer_by_name(language, stripnl=False).get_tokens(text))
    except ClassNotFound:
        return plain(text)


def plain(text: str) -> list[str]:
    return html.escape(text).removesuffix("\n").split("\n")


def _lines(tokens: Iterable[tuple[Any, str]]) -> list[str]:
    marked = "".join(_marked(kind, text) for kind, text in tokens)
    return marked.removesuffix("\n").split("\n")


def _marked(kind: Any, text: str) -> str:
    name = next((name for family, name in _CLASSES.items() if kind in family), None)
    if name is None:
        return html.escape(text)
    lines = html.escape(text).split("\n")
    return "\n".join(line and f'<span class="{name}">{line}</span>' for line in lines)
