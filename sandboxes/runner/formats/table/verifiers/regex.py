"""The answer is a regular expression, which the whole of a reply's answer has to match."""

import re

from ..choices import Choice
from ..rules import BadTask, Rules, quoted
from .base import Check, Verifier


def expect(answer: str, choices: list[Choice], rules: Rules) -> Check:
    try:
        pattern = re.compile(answer, re.NOFLAG if rules.case_sensitive else re.IGNORECASE)
    except (re.error, OverflowError, RecursionError) as error:
        cause = f"its answer, {quoted(answer)}, is not a regular expression: {error}."
        raise BadTask(cause, "verifier") from None
    return lambda text: bool(pattern.fullmatch(text))


VERIFIER = Verifier(
    expect, "Text that matches the pattern", "Give the answer alone, with no explanation."
)
