"""The code in a model's reply."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"( {0,3})(`{3,}|~{3,})([^`]*)")


class Problem(Exception):
    """It costs the round. The model is told the message."""


class Block(NamedTuple):
    # What follows the opening fence, and the last line of prose before it.
    label: str
    heading: str
    text: str


def blocks(reply: str) -> Iterator[Block]:
    """Its fenced blocks, after any reasoning. The last may be left open."""
    lines, heading = iter(_without_reasoning(reply).replace("\r\n", "\n").split("\n")), ""
    for line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            heading = line.strip() or heading
            continue
        indent, fence, label = opening.groups()
        body = []
        for inner in lines:
            if inner.strip().startswith(fence) and not inner.strip().strip(fence[0]):
                break
            body.append(inner.removeprefix(indent))
        yield Block(label.strip(), heading, "\n".join(body).rstrip() + "\n")
        heading = ""


def function(reply: str, name: str) -> str:
    """The last block that defines the function, or a reply that is nothing but code."""
    texts = [block.text for block in blocks(reply)] or [_without_reasoning(reply).strip() + "\n"]
    defining = re.compile(rf"^def {re.escape(name)}\b", re.MULTILINE)
    if found := [text for text in texts if defining.search(text)]:
        return found[-1]
    raise Problem(f"The reply has no fenced block of Python that defines `{name}`.")


def require_python(code: str, filename: str) -> None:
    """It is only parsed, and never run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code, filename)
    except SyntaxError as error:
        line = f": `{error.text.strip()[:200]}`" if error.text else "."
        detail = f"{filename} does not parse. {error.msg}, at line {error.lineno}{line}"
        raise Problem(detail) from None
    except (ValueError, RecursionError, MemoryError):
        raise Problem(f"{filename} does not parse. It is nested too deeply.") from None


def _without_reasoning(reply: str) -> str:
    """Some endpoints leave it in the text, and some templates supply the opening tag."""
    before, ended, after = reply.partition("</think>")
    is_reasoning = ended and (before.lstrip().startswith("<think>") or "```" not in before)
    return after if is_reasoning else reply
