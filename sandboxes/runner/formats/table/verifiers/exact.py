"""The same text, apart from spacing and, unless the table says otherwise, letter case."""

from ..choices import Choice
from ..replies import LONGEST_ANSWER, folded
from ..rules import BadTask, Rules
from .base import Check, Verifier


def expect(answer: str, choices: list[Choice], rules: Rules) -> Check:
    if len(answer) > LONGEST_ANSWER:
        raise BadTask(f"its answer is longer than {LONGEST_ANSWER:,} characters.", "answer")
    if "</think>" in answer:
        raise BadTask("its answer holds </think>, and no reply is read before that.", "answer")
    return lambda text: folded(text, rules.case_sensitive) == folded(answer, rules.case_sensitive)


VERIFIER = Verifier(expect, "The same text", "Give the answer alone, with no explanation.")
