"""Divide a task's hidden tests into those that count. Nothing here runs them."""

import ast
import io
import json
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeGuard

from ...table.rules import BadTask, quoted

# What a test of a class is run through.
RUN_METHOD = "_run_method"

_RUNNERS = {"unittest.main", "pytest.main"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)

# An assertion, after the statements that lead up to it.
Script = list[ast.stmt]


class Exchange(NamedTuple):
    """What a whole program reads, and what it should print."""

    input: str
    output: str


class Paper(NamedTuple):
    """All that a task sets an answer."""

    tests: list[Script | Exchange]
    setup: Script
    entry_point: str
    starter: str
    # What the tests may use of the starter.
    given: Script

    @classmethod
    def read(cls, tests: Any, setup: Any, entry_point: Any, starter: Any) -> "Paper":
        """From a task's cells. Raises `BadTask`."""
        entry_point, starter = str(entry_point or "").strip(), str(starter or "")
        parse(entry_point, "entry point")
        found = _tests(tests, entry_point)
        given = [] if all(isinstance(each, Exchange) for each in found) else _completed(starter)
        return cls(found, _lines(setup, "setup"), entry_point, starter, given)

    @property
    def script(self) -> Script:
        scripts = (each for each in self.tests if not isinstance(each, Exchange))
        return [*self.setup, *(statement for script in scripts for statement in script)]


def _tests(tests: Any, entry_point: str) -> list[Script | Exchange]:
    found: list[Script | Exchange]
    match _unpacked(tests):
        case str(text):
            found = [*_divided(parse(text, "tests"), entry_point)]
        case {"fn_name": str(name)} if name:
            raise BadTask("its tests give arguments for `fn_name`. Write them as assertions.")
        case {"inputs": list(inputs), "outputs": list(outputs)} if len(inputs) == len(outputs):
            found = [*map(_exchange, inputs, outputs)]
        case list(items):
            found = [_item(item, entry_point) for item in items if item != ""]
        case other:
            raise BadTask(f"its tests, {quoted(other)}, are not Python or a list of tests.")
    if not found:
        raise BadTask("its tests assert nothing.")
    return found


def _lines(cell: Any, what: str) -> Script:
    """Of a cell that may hold code, a list of lines, or nothing."""
    match _unpacked(cell):
        case None:
            return []
        case str(text):
            return parse(text, what)
        case list(items) if all(isinstance(item, str) for item in items):
            return parse("\n".join(items), what)
    raise BadTask(f"its {what}, {quoted(cell)}, is not Python.")


def parse(text: str, what: str) -> Script:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except SyntaxError as error:
        raise BadTask(f"line {error.lineno} of its {what} is not Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise BadTask(f"its {what} cannot be read as Python.") from None


def _completed(starter: str) -> Script:
    """A starter may stop where the body of its function begins."""
    try:
        return parse(starter, "starter")
    except BadTask:
        last = starter.rstrip().rpartition("\n")[2]
        indent = last[: len(last) - len(last.lstrip())]
        return parse(f"{starter.rstrip()}\n{indent}    pass", "starter")


def nodes(script: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (node for statement in script for node in ast.walk(statement))


def names(script: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes(script) if isinstance(node, ast.Name)}


def _unpacked(cell: Any) -> Any:
    """A cell of a CSV file holds a list as JSON, or as Python or NumPy prints one."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for reader in (json.loads, _printed):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return reader(cell.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def _printed(text: str) -> Any:
    """NumPy leaves out the commas, and Python would join such strings into one."""
    value = ast.literal_eval(text)
    if not (isinstance(value, list) and len(value) == 1 and isinstance(value[0], str)):
        return value
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return [ast.literal_eval(each.string) for each in tokens if each.type == tokenize.STRING]


def _item(item: Any, entry_point: str) -> Script | Exchange:
    match item:
        case str(text) if script := parse(text.strip(), "tests"):
            return [each for test in _divided(script, entry_point) for each in test] or script
        case {"input": given, "output": wanted}:
            return _exchange(given, wanted)
    raise BadTask(f"its test, {quoted(item)}, is not Python, or an input with an output.")


def _exchange(*sides: Any) -> Exchange:
    listed = [side if isinstance(side, list) else [side] for side in sides]
    if not all(isinstance(line, str | int) for side in listed for line in side):
        raise BadTask("the input and the output of one of its tests are not text.")
    return Exchange(*("\n".join(map(str, side)) for side in listed))


def _divided(script: Script, entry_point: str) -> list[Script]:
    script = _with_check_unfolded(list(_as_main(script)), entry_point)
    calls = list(_test_calls(script))
    helpers = {each.name for each in script if isinstance(each, _FUNCTIONS) and _asserts(each)}
    tests: list[Script] = [[]]
    for statement in [*script, *calls]:
        tests[-1].append(statement)
        if statement in calls or _counts(statement, helpers):
            tests.append([])
    rest = tests.pop()
    return [*tests[:-1], tests[-1] + rest] if tests else []


def _counts(statement: ast.stmt, helpers: set[str]) -> bool:
    """`assert True` would be a mark for any answer."""
    used = names([statement])
    is_checked = _asserts(statement) or used & helpers
    return bool(used and is_checked) and not isinstance(statement, _DEFINITIONS)


def _asserts(statement: ast.stmt) -> bool:
    """With `assert`, or with the likes of `pytest.raises` and NumPy's `assert_allclose`."""
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or (isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises")))
        for node in ast.walk(statement)
    )


def _with_check_unfolded(script: Script, entry_point: str) -> Script:
    """The body of `check(candidate)`, so that each of its assertions counts by itself."""
    check = next((each for each in script if getattr(each, "name", "") == "check"), None)
    if not isinstance(check, ast.FunctionDef) or len(check.args.args) != 1:
        return script
    calls = [each for each in script if _is_call_of(each, "check")]
    named = _first_argument(calls)
    if len(calls) > 1 or not isinstance(named, ast.Name | ast.Attribute | None):
        return script  # It is a helper, which each test calls.
    if not (entry_point := entry_point or (ast.unparse(named) if named else "")):
        raise BadTask("its tests define check(candidate), and it has no entry point.")
    rest = [each for each in script if each not in calls]
    if _leaves_early(check.body):
        return rest + parse(f"check({entry_point})", "entry point")
    return rest + parse(f"{check.args.args[0].arg} = {entry_point}", "entry point") + check.body


def _first_argument(calls: Script) -> ast.expr | None:
    for call in (node for node in nodes(calls) if isinstance(node, ast.Call)):
        return next(iter([*call.args, *(keyword.value for keyword in call.keywords)]), None)
    return None


def _leaves_early(body: Script) -> bool:
    """Whether it works only as a function's body."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(ast.Module(body, []), "", "exec")
    except SyntaxError:
        return True
    return False


def _test_calls(script: Script) -> Iterator[ast.stmt]:
    """Of the functions and methods that pytest or unittest would find."""
    called = names(each for each in script if not isinstance(each, _DEFINITIONS))
    for each in script:
        if _is_test(each) and each.name not in called:
            yield from parse(f"{each.name}()", "tests")
        elif isinstance(each, ast.ClassDef) and _is_case(each):
            for method in filter(_is_test, each.body):
                yield from parse(f"{RUN_METHOD}({each.name}, {method.name!r})", "tests")


def _is_case(definition: ast.ClassDef) -> bool:
    return any("Test" in name for name in (definition.name, *map(ast.unparse, definition.bases)))


def _is_test(statement: ast.stmt) -> TypeGuard[ast.FunctionDef]:
    if not isinstance(statement, _FUNCTIONS) or not statement.name.startswith("test"):
        return False
    if any(re.match(r"[\w.]*\bskip\b", ast.unparse(each)) for each in statement.decorator_list):
        return False
    wanted = [each.arg for each in statement.args.args if each.arg != "self"]
    is_plain = len(wanted) <= len(statement.args.defaults)
    is_meant = statement.name.startswith("test_")
    if isinstance(statement, ast.AsyncFunctionDef) or (is_meant and not is_plain):
        raise BadTask(f"its test {statement.name} is asynchronous or takes arguments.")
    return is_plain


def _as_main(script: Script) -> Iterator[ast.stmt]:
    """What would run if the tests were a program, less the test runner that it would start."""
    for each in script:
        if isinstance(each, ast.If) and ast.unparse(each.test) == "__name__ == '__main__'":
            yield from _as_main(each.body)
        elif not _RUNNERS & {ast.unparse(n) for n in ast.walk(each) if type(n) is ast.Attribute}:
            yield each


def _is_call_of(statement: ast.stmt, function: str) -> bool:
    match statement:
        case ast.Expr(ast.Call(called)):
            return ast.unparse(called) == function
    return False
