"""Run a task's checkers, and tell one that says no from one that is broken.

EnvScaler counts every exception as a no. Its checkers index the state freely, so a record that the
agent never made, deleted or filled with nonsense does raise, and that is the agent's doing. Any
other exception is the checker's own.
"""

import builtins
import copy
import dis
import symtable
import traceback
from collections.abc import Iterator
from typing import Any

from ....faults import VerifierFault
from ....wire import Json
from .. import plays

_SOURCE = "<check_func>"
_GIVEN = {"initial_state", *vars(builtins)}
_OF_THE_STATE = (
    *(LookupError, AttributeError, TypeError, ValueError),
    *(StopIteration, UnboundLocalError, AssertionError),
)


def flaw(source: str) -> str | None:
    """What is wrong with a checker whatever the state, as far as its text shows."""
    try:
        top = symtable.symtable(source, _SOURCE, "exec")
    except (SyntaxError, ValueError, RecursionError) as error:
        return f"is not valid Python ({error})"
    names = [symbol for symbol in _symbols(top) if symbol.is_global()]
    bound = {s.get_name() for s in names if s.is_assigned() or s.is_imported()}
    if "check_func" not in bound:
        return "defines no check_func"
    unknown = {s.get_name() for s in names if s.is_referenced()} - bound - _GIVEN
    if unknown and "import *" not in source:
        return f"uses {min(unknown)!r}, which it does not define"
    return None


def passes(source: str, initial: Json, final: Json) -> bool:
    names: dict[str, Any] = {}
    if "initial_state" in source:  # Few read it, and a task may have hundreds of checkers.
        names["initial_state"] = copy.deepcopy(initial)
    with plays.grading():
        exec(compile(source, _SOURCE, "exec"), names)
        check = names["check_func"]
        try:
            answer = check(final)
        except _OF_THE_STATE as error:
            if _is_the_checkers_own(error):
                raise
            return False
    # `record and record["done"]` gives None or {} for a no.
    if answer and answer is not True:
        kind = type(answer).__name__
        raise VerifierFault(f"A checker returned a {kind}, not True or False.", "bad_reward")
    return answer is True


def _is_the_checkers_own(error: Exception) -> bool:
    """It could not be called, misused a module or a class, or ran a `raise` of its own."""
    last: Any = error.__traceback__
    if all(frame.f_code.co_filename != _SOURCE for frame, _ in traceback.walk_tb(last)):
        return True
    if isinstance(error, AttributeError) and isinstance(error.obj, type | type(builtins)):
        return True
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raise = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and code.co_filename == _SOURCE and not isinstance(error, AssertionError)


def _symbols(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    yield from table.get_symbols()
    for child in table.get_children():
        yield from _symbols(child)
