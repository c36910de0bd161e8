"""A shaping function, and what it is given. Probes and a shaped release's episodes share this."""

import ast
import inspect
import numbers
import traceback
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ....faults import VerifierFault
from ....wire import Json
from . import events

NAME = "reward_fn"
SIGNATURE = f"{NAME}(obs, action, env_reward, terminated, truncated, info, memory)"
FILE = "<shaping>"
LARGEST_BONUS = 1e6
_RETURNED_AT = "__returned_at__"
_PLAIN = frozenset({type(None), bool, int, float, str, bytes})


class BadFunction(VerifierFault):
    def __init__(self, reason: str, line: int | None = None, kind: str = "exception") -> None:
        reason = reason[:500].encode(errors="replace").decode().replace("\0", "")
        place = f"Line {line} of the shaping function" if line else "The shaping function"
        super().__init__(f"{place} {reason}", kind)


class Step(NamedTuple):
    """The function's arguments, but for its memory."""

    obs: Any
    action: Any
    env_reward: float
    terminated: bool
    truncated: bool
    info: Json


Bonus = Callable[[Step], float]


class Witness:
    """Made after a reset. Its steps hold copies, and nothing that leads back to the environment."""

    def __init__(self, env: Any) -> None:
        self.events = events.Events(env.unwrapped) if events.is_minigrid(env.unwrapped) else None

    def step(
        self, action: Any, obs: Any, reward: float, terminated: Any, truncated: Any, info: Json
    ) -> Step:
        info = copied(info) if info else {}
        if self.events:
            info = self.events.after_step(terminated) | info
        return Step(copied(obs), copied(action), reward, bool(terminated), bool(truncated), info)


class Function:
    """Everything here raises `BadFunction`."""

    def __init__(self, source: str | bytes) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = _NotingReturns().visit(ast.parse(source, FILE))
                self.code = compile(ast.fix_missing_locations(tree), FILE, "exec")
        except SyntaxError as error:
            raise BadFunction(f"does not parse: {error.msg}.", error.lineno) from None
        except (ValueError, RecursionError, MemoryError):
            raise BadFunction("does not parse as Python.") from None

    def begin(self) -> Bonus:
        """For one episode. The code is run afresh, so its globals last no longer than `memory`."""
        returned_at: list[int | None] = [None]
        function = self._define({"__name__": __name__, _RETURNED_AT: returned_at})
        memory: Json = {}

        def bonus(step: Step) -> float:
            returned_at[0] = None
            try:
                return _checked(function(*step, memory), returned_at[0])
            except BadFunction:
                raise
            except BaseException as error:
                memory.clear()  # It may be what has filled the process.
                raise _blamed(error) from None

        return bonus

    def _define(self, names: Json) -> Callable[..., object]:
        try:
            exec(self.code, names)
            function: Callable[..., object] | None = names.get(NAME)
        except BaseException as error:
            raise _blamed(error) from None
        if not callable(function):
            raise BadFunction(f"is missing: the code must define `{SIGNATURE}`.")
        try:
            inspect.signature(function).bind(*Step._fields, "memory")
        except (TypeError, ValueError):
            line = getattr(getattr(function, "__code__", None), "co_firstlineno", None)
            raise BadFunction(f"must take the arguments of `{SIGNATURE}`.", line) from None
        return function


def shaper(env: Any, function: Function | None) -> Callable[..., float]:
    """Made after a reset. It takes an action and what `step` gave, and gives the reward to pay."""
    if not function:
        return lambda action, observation, reward, *_: float(reward)
    witness, bonus = Witness(env), function.begin()

    def shaped(*taken: Any) -> float:
        step = witness.step(*taken)
        return step.env_reward + bonus(step)

    return shaped


def copied(value: Any) -> Any:
    """As plain data and arrays. Any other object becomes its text."""
    if type(value) in _PLAIN:
        return value
    if type(value) is dict or isinstance(value, Mapping):
        return {key: copied(inner) for key, inner in value.items()}
    if type(value).__module__ == "numpy" and hasattr(value, "dtype"):
        return copied(value.tolist()) if value.dtype.hasobject else value.copy()
    for kind in (tuple, list, set, frozenset):
        if isinstance(value, kind):
            return kind(map(copied, value))
    return next((kind(value) for kind in (int, float) if isinstance(value, kind)), str(value))


def _checked(bonus: Any, line: int | None) -> float:
    if type(bonus) is not float and getattr(bonus, "shape", None) == ():
        bonus = bonus.item()
    if (type(bonus) is float or isinstance(bonus, numbers.Real)) and abs(bonus) <= LARGEST_BONUS:  # type: ignore[operator]
        return float(bonus)
    rule = f"A bonus must be a finite number, within ±{LARGEST_BONUS:,.0f}."
    raise BadFunction(f"returned {repr(bonus)[:60]}. {rule}", line, "bad_reward")


def _blamed(error: BaseException) -> BadFunction:
    frames = traceback.walk_tb(error.__traceback__)
    line = [None, *(line for frame, line in frames if frame.f_code.co_filename == FILE)][-1]
    if isinstance(error, MemoryError):
        return BadFunction("ran out of memory.", line)
    if isinstance(error, SystemExit):
        return BadFunction("tried to exit.", line)
    return BadFunction(f"raised {traceback.format_exception_only(error)[-1].strip()}", line)


class _NotingReturns(ast.NodeTransformer):
    """A bad value is seen only once its frame has gone, so each `return` first notes its line."""

    def __init__(self) -> None:
        self.is_inside = False

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self.is_inside = self.is_inside, node.name == NAME
        self.generic_visit(node)
        self.is_inside = outer
        return node

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        if not self.is_inside:
            return [node]
        note = ast.parse(f"{_RETURNED_AT}[0] = {node.lineno}").body[0]
        return [ast.increment_lineno(note, node.lineno - 1), node]
