"""Make a call fail where the author's code is ready to catch that, and so see what it does then."""

import ast
import asyncio
import contextlib
import functools
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from ..orders import APP
from ..wire import Json

MESSAGE = "The dependency did not answer."
# These are how code tells that the agent's input is wrong, which is no failure of its own.
_OF_INPUT = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError)
_OF_INPUT += (StopIteration, ImportError, AssertionError, RecursionError)  # type: ignore[assignment]
_OF_PATHS = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)
_OF_SERVICES = (OSError, subprocess.SubprocessError, asyncio.TimeoutError)
_ON_THE_SIDE = re.compile(
    r"log|audit|trace|metric|stats|telemetry|analytics|cache|clean|close|unlink|remove|rmtree|kill"
    r"|stop|terminate|cancel|mirror|backup|notif|print|mkdir| = ",
    re.IGNORECASE,
)


class Guard(NamedTuple):
    line: int  # Of the `try`, or of the `with suppress(...)`.
    caught: list[ast.expr | None]
    # Whether it does nothing about a failure of something that looks like the work itself.
    swallows: bool


class Saboteur:
    def __init__(self, site: str | None) -> None:
        self._site = site
        self._tracer = self._follow  # Python calls it without holding a reference of its own.
        self._reached: dict[str, Json] = {}
        self._app = APP if Path(APP).is_dir() else str(Path.cwd())  # Or it has no isolation.
        threading.settrace(self._enter)
        sys.settrace(self._enter)

    def take(self) -> list[Json]:
        """The sites that were reached since the last time."""
        reached, self._reached = self._reached, {}
        return list(reached.values())

    def _enter(self, frame: FrameType, event: str, _: object) -> Any:
        path = frame.f_code.co_filename
        return self._tracer if path.startswith(self._app) and _guards(path) else None

    def _follow(self, frame: FrameType, event: str, _: object) -> Any:
        path = frame.f_code.co_filename
        if event == "line" and (guard := _guards(path).get(frame.f_lineno)):
            for number, error in enumerate(_errors(guard, frame)):
                site = f"{Path(path).relative_to(self._app)}:{guard.line}:{frame.f_lineno}:{number}"
                self._reached[site] = {
                    "site": site,
                    "kind": _kind(error),
                    "swallows": guard.swallows,
                }
                if site == self._site:
                    frame.f_trace = _OnRelease(lambda: self._rearm(frame))
                    raise _instance(error)
        return self._tracer

    def _rearm(self, frame: FrameType) -> None:
        """Python drops a tracer that raises, and a retry has to fail too."""
        sys.settrace(self._enter)
        frame.f_trace = self._tracer


class _OnRelease:
    """Stands in for a frame's tracer, to learn the moment at which Python drops that."""

    def __init__(self, then: Callable[[], None]) -> None:
        self._then = then

    def __call__(self, frame: FrameType, event: str, _: object) -> None:
        return None

    def __del__(self) -> None:
        self._then()


@functools.cache
def _guards(path: str) -> dict[int, Guard]:
    """By the line of each statement that makes a call under one. The innermost wins."""
    try:
        tree = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    found: dict[int, Guard] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Try | ast.With) and (caught := _caught(node)):
            calling = (each for each in node.body if _calls(each))
            guard = Guard(node.lineno, caught, _swallows(node))
            found |= dict.fromkeys(map(_first_line, calling), guard)
    return found


def _caught(node: ast.Try | ast.With) -> list[ast.expr | None]:
    if isinstance(node, ast.Try):
        return [handler.type for handler in node.handlers]
    calls = (item.context_expr for item in node.items if isinstance(item.context_expr, ast.Call))
    return [arg for call in calls if "suppress" in ast.unparse(call.func) for arg in call.args]


def _swallows(node: ast.Try | ast.With) -> bool:
    if isinstance(node, ast.Try) and (node.orelse or not all(map(_does_nothing, node.handlers))):
        return False
    ends_early = any(isinstance(each, ast.Return | ast.Break) for each in ast.walk(node))
    return not (ends_early or _ON_THE_SIDE.search("".join(map(ast.unparse, node.body))))


def _does_nothing(handler: ast.ExceptHandler) -> bool:
    return all(re.match(r"pass|\.\.\.|print|log", ast.unparse(each)) for each in handler.body)


def _calls(statement: ast.stmt) -> bool:
    return any(
        isinstance(node, ast.Call | ast.Await | ast.Subscript) for node in ast.walk(statement)
    )


def _first_line(statement: ast.stmt) -> int:
    """Of a statement that spans several, the first may have no code of its own."""
    return int(getattr(getattr(statement, "value", None), "lineno", statement.lineno))


def _errors(guard: Guard, frame: FrameType) -> Iterator[type[BaseException]]:
    """One that each handler catches."""
    for expression in guard.caught:
        with contextlib.suppress(Exception):
            named = eval(ast.unparse(expression), frame.f_globals) if expression else Exception
            kinds = named if isinstance(named, tuple) else (named,)
            yield max(kinds, key=lambda kind: _kind(kind) != "input")


def _kind(error: type[BaseException]) -> str:
    if error in (Exception, BaseException):
        return "any"
    if issubclass(error, _OF_INPUT + _OF_PATHS):
        return "input"
    words = ("timeout", "timedout", "unavailable", "connect", "operational", "down", "outage")
    is_named_so = any(word in error.__name__.lower() for word in words)
    return "service" if is_named_so or issubclass(error, _OF_SERVICES) else "other"


def _instance(error: type[BaseException]) -> BaseException:
    if _kind(error) == "any":
        return TimeoutError(MESSAGE)
    if error is subprocess.TimeoutExpired:
        return subprocess.TimeoutExpired("the command", 1)
    try:
        return error(MESSAGE)
    except TypeError:
        return error.__new__(error, MESSAGE)
