"""math-verify answers "wrong" when it runs out of time, and verifiers believes it."""

import contextlib
from collections.abc import Iterator
from typing import Any

from .... import imports
from ....faults import VerifierFault

_missed: list[BaseException] = []


def install() -> None:
    """Call before it is imported."""
    imports.run_after({"math_verify.errors": _listen})


def _listen(errors: Any) -> None:
    errors.TimeoutException.__init__ = lambda error, *words: _missed.append(error)


def missed() -> VerifierFault:
    return VerifierFault("Comparing the answer as mathematics ran out of time.", "timeout")


@contextlib.contextmanager
def kept() -> Iterator[None]:
    before = len(_missed)
    yield
    if len(_missed) > before:
        raise missed()
