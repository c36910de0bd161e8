"""The same text, apart from spacing and, unless the table says otherwise, letter case."""

import contextlib
import re

from ..choices import Choice
from ..replies import LONGEST_ANSWER, bare, final, folded, is_worked
from ..rules import BadTask, Rules
from . import choice, numeric
from .base import Check, Verifier


def expect(answer: str, choices: list[Choice], rules: Rules) -> Check:
    if len(answer) > LONGEST_ANSWER:
        raise BadTask(f"its answer is longer than {LONGEST_ANSWER:,} characters.", "answer")
    if "think>" in answer:
        raise BadTask("its answer holds a think tag, and thinking is never judged.", "answer")
    if is_worked(answer) and (result := final(answer)) != answer and result != bare(answer):
        is_number = numeric.written_alone(result) is not None
        return (numeric.expect if is_number else expect)(result, choices, rules)
    # Nothing else is taken off: in a table, quotes or a final `..` may be the point.
    plain = answer[:-1] if re.search(r"[^\W\d]\.\Z", answer) else answer
    wanted = {folded(text, rules.case_sensitive) for text in (answer, plain)}
    picks = _same_option(answer, choices, rules)
    return lambda text: folded(text, rules.case_sensitive) in wanted or picks(text)


def _same_option(answer: str, choices: list[Choice], rules: Rules) -> Check:
    """The prompt letters its options, so a letter is as right as its text, unless texts are
    letters too."""
    if choices and not any(len(each.text) == 1 and each.text.isalpha() for each in choices):
        with contextlib.suppress(BadTask):
            return choice.expect(answer, choices, rules)
    return lambda text: False


VERIFIER = Verifier(expect, "The same text", "Give the answer alone, with no explanation.")
