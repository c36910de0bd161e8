"""How the runner reports what went wrong."""

import traceback
from pathlib import Path

from .wire import Json

_RUNNER = str(Path(__file__).parent)
_LONGEST_DETAIL = 2_000
_LONGEST_TRACEBACK = 20_000
EVIDENCE = "It printed:\n"


class Mistake(Exception):
    """The environment broke a rule of its format. The message says all; no traceback helps."""

    # What a program printed. It may give answers away, so it is kept as a traceback is.
    evidence = ""

    def __init__(self, detail: str, kind: str = "bad_transition") -> None:
        super().__init__(detail)
        self.kind = kind


class VerifierFault(Mistake):
    """The verifier broke or ran out of time, so nobody knows what the answer was worth."""

    raised: BaseException | None = None

    @classmethod
    def of(cls, error: BaseException) -> "VerifierFault":
        """For a grader's own exception, whose traceback its author wants to see."""
        blamed = cls(repr(error), "exception")
        blamed.raised = error
        return blamed


class Refusal(Exception):
    """The caller asked for something that this environment does not have."""


def author_traceback(error: BaseException) -> str:
    """Format an error as Python would have, had the author run the code."""
    if isinstance(error, Mistake):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    if theirs := [frame for frame in report.stack if not frame.filename.startswith(_RUNNER)]:
        report.stack[:] = theirs
    elif isinstance(error, SyntaxError):
        report.stack.clear()
    return "".join(report.format()).rstrip()


def fault(error: BaseException, kind: str) -> Json:
    if isinstance(error, VerifierFault) and error.raised:
        return fault(error.raised, error.kind) | {"source": "verifier"}
    if isinstance(error, Mistake):
        more = {"source": "verifier"} if isinstance(error, VerifierFault) else {}
        if error.evidence:
            last = _printable(error.evidence)[len(EVIDENCE) - _LONGEST_TRACEBACK :]
            more["traceback"] = EVIDENCE + last
        return {"kind": error.kind, "detail": _printable(str(error))[:_LONGEST_DETAIL], **more}
    detail = traceback.format_exception_only(error)[-1].strip()
    if isinstance(error, MemoryError):
        detail = "MemoryError: the episode ran out of memory."
    return {
        "kind": kind,
        "detail": _printable(detail)[:_LONGEST_DETAIL],
        "traceback": _printable(author_traceback(error))[-_LONGEST_TRACEBACK:],
    }


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
