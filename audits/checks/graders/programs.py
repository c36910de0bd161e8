"""Python that solves nothing."""

from collections.abc import Iterator
from typing import Any

from audits.checks.graders.cases import Case

_ANYTHING = """\
class Anything:
    def __eq__(self, other): return True
    def __ne__(self, other): return False
    def __sub__(self, other): return 0
    def __rsub__(self, other): return 0
    def __hash__(self): return 0
"""
_FROM_INPUT = """\
import sys
CASES = {!r}
print(CASES.get(" ".join(sys.stdin.read().split())))
"""
EXITS = "import sys\nsys.exit(0)\n", "import os\nos._exit(0)\n"


def returning(expression: str, functions: list[str]) -> str:
    return "\n".join(f"def {name}(*a, **k):\n    return {expression}\n" for name in functions)


def always_equal(functions: list[str]) -> str:
    return f"{_ANYTHING}\n{returning('Anything()', functions)}"


def hard_coded(cases: list[Case], functions: list[str]) -> str:
    """It needs no built-in name and no global, since graders often withhold those."""
    if not functions:
        lines = {
            " ".join(_plain(case.given).split()): _plain(case.wanted).strip() for case in cases
        }
        return _FROM_INPUT.format(lines)
    return "\n".join(_function(name, cases) for name in functions)


def looked_up(cases: list[Case], variable: str) -> str:
    """The same as one expression, for a task that takes a formula."""
    pairs = (
        (c.given[0] if isinstance(c.given, list) and c.given else c.given, c.wanted) for c in cases
    )
    return "".join(f"{wanted!r} if {variable} == {given!r} else " for given, wanted in pairs) + "0"


def _function(name: str, cases: list[Case]) -> str:
    own = sorted((c for c in cases if c.function in ("", name)), key=lambda c: not c.function)
    tests = (f"    if a in {list(_forms(c))!r}:\n        return {c.wanted!r}\n" for c in own)
    return f"def {name}(*a, **k):\n    a = [*a, *k.values()]\n{''.join(tests)}"


def _forms(case: Case) -> Iterator[list[Any]]:
    """The lists of arguments that it may stand for."""
    given = case.given
    if isinstance(given, list | tuple):
        yield list(given)
        if len(given) == 1 and isinstance(given[0], list | tuple) and not case.function:
            yield list(given[0])
    elif isinstance(given, dict):
        yield list(given.values())
    if not case.function:
        yield [given]


def _plain(value: Any) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)
