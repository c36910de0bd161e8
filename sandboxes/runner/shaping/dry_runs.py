"""Try a function on random play, and look for what it names that does not exist."""

import ast
import contextlib
from collections.abc import Iterator
from typing import Any

from ..formats.frameworks.gymnasium import actions, bonuses
from ..formats.frameworks.gymnasium.bonuses import BadFunction
from ..wire import Json
from . import arenas
from .payers import Payer
from .surveys import Survey

MOST_MISREADINGS = 20
_ACTION, _INFO = 1, 5  # Among the function's parameters.


def run(survey: Survey, payer: Payer, code: str) -> Json:
    found: Json = {}
    try:
        for episode, steps in survey.walks:
            paid = payer.pay([(episode.number, step) for step in steps], watch=True)
            episode.shaped = episode.unshaped + sum(paid)
    except BadFunction as problem:
        found["problem"] = str(problem)
    else:
        found["episodes"] = arenas.columns([walk.episode for walk in survey.walks])
        found["repeated"] = _second_laps(survey, payer)
    fields, compared = dict(payer.missed), {}
    if function := _definition(code):
        fields |= dict(_fields_read(function))
        compared = dict(_impossible_actions(function, survey.lane.env.action_space))
    invented = {name: line for name, line in fields.items() if not survey.may_have(name)}
    return found | {"invented_fields": _listed(invented), "invented_actions": _listed(compared)}


def _second_laps(survey: Survey, payer: Payer) -> list[float]:
    """Without the last step, whose bonus ends the episode. No function has to survive this."""
    try:
        return [
            sum(payer.pay([(episode.number, step) for step in steps[:-1]]))
            for episode, steps in survey.walks
        ]
    except BadFunction:
        return []


def _definition(code: str) -> ast.FunctionDef | None:
    """Its text shows the branches that random play never takes."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for node in reversed(ast.parse(code).body):
            if isinstance(node, ast.FunctionDef) and node.name == bonuses.NAME:
                return node
    return None


def _parameter(function: ast.FunctionDef, position: int) -> str | None:
    """Its name, unless that is given to something else too."""
    taken = [*function.args.posonlyargs, *function.args.args]
    if position >= len(taken):
        return None
    names = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    stored = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return None if taken[position].arg in stored else taken[position].arg


def _fields_read(function: ast.FunctionDef) -> Iterator[tuple[str, int]]:
    info, written = _parameter(function, _INFO), set()
    read: dict[str, int] = {}
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key)), ast.Store()) if name == info:
                written.add(key)
            case (
                ast.Subscript(ast.Name(name), ast.Constant(str(key)))
                | ast.Call(ast.Attribute(ast.Name(name), "get"), [ast.Constant(str(key)), *_])
                | ast.Compare(ast.Constant(str(key)), [ast.In() | ast.NotIn()], [ast.Name(name)])
            ) if name == info:
                read[key] = min(node.lineno, read.get(key, node.lineno))
    return ((key, line) for key, line in read.items() if key not in written)


def _impossible_actions(function: ast.FunctionDef, space: Any) -> Iterator[tuple[str, int]]:
    if actions.kind_of(space) != "Discrete":
        return
    action, possible = _parameter(function, _ACTION), range(space.start, space.start + space.n)
    for node in ast.walk(function):
        match node:
            case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
                for each in getattr(node.comparators[0], "elts", node.comparators):
                    is_given = name == action and isinstance(each, ast.Constant)
                    if is_given and each.value not in possible:
                        yield repr(each.value), node.lineno


def _listed(lines: dict[str, int]) -> list[Json]:
    first = sorted(lines.items(), key=lambda pair: pair[1])[:MOST_MISREADINGS]
    return [{"name": _printable(name), "line": line} for name, line in first]


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name[:100])
