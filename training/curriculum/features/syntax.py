"""A checker's source as a sequence of words. It is parsed, and never run."""

import ast
import functools
import re
import textwrap
import warnings
from collections.abc import Iterator

from training.curriculum.features.masking import mask

LONGEST_SOURCE = 100_000
LONGEST_STRING, WORDS_OF_A_STRING = 100, 8
_NAMELESS = ("node_", "compare_")
_LINE_END = re.compile(r"\r\n?|\n")
_WORD = re.compile(r"\w+")


@functools.lru_cache(maxsize=256)  # The tasks of one environment often share a checker.
def tokens(code: str) -> str:
    if (tree := _parse(code)) is None:
        return code
    return " ".join(token for node in _depth_first(tree) for token in _tokens_of(node))


def nameless(code: str) -> list[str]:
    return [token for token in tokens(code).split() if token.startswith(_NAMELESS)]


def functions(code: str) -> Iterator[tuple[str, str, str]]:
    """The name, docstring and source of each, methods included."""
    lines = _LINE_END.split(code)
    for node in ast.walk(tree) if (tree := _parse(code)) else ():
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            source = textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
            yield node.name, ast.get_docstring(node) or "", source


def _parse(code: str) -> ast.Module | None:
    if not code or len(code) > LONGEST_SOURCE:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _depth_first(tree: ast.AST) -> Iterator[ast.AST]:
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(list(ast.iter_child_nodes(node)))


def _tokens_of(node: ast.AST) -> Iterator[str]:
    yield f"node_{type(node).__name__}"
    match node:
        case ast.Call(ast.Attribute(attr="get"), [ast.Constant(key), *_]):
            yield from ("call_get", "key_" + "_".join(_WORD.findall(str(key))))
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            yield f"call_{name}"
        case ast.Compare(ops=operators):
            yield from (f"compare_{type(each).__name__}" for each in operators)
        case ast.Constant(str(text)) if len(text) <= LONGEST_STRING:
            words = _WORD.findall(mask(text))[:WORDS_OF_A_STRING]
            yield from (f"text_{word}" for word in words if sum(map(str.isalpha, word)) >= 2)
