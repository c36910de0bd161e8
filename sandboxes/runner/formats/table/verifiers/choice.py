"""One option among several, named by its letter, by its text, or by both."""

import re
from string import ascii_uppercase as LETTERS

from ..choices import Choice
from ..replies import bare, folded, is_marked
from ..rules import BadTask, Rules, quoted
from .base import Check, Verifier

FORMS = ("label", "text", "from-0", "from-1")

_PICK = re.compile(
    r"(?:(?:option|choice) )?[(\[]?(?P<label>[a-z]|\d{1,2})(?:[.):\]]*|(?:[.):\]]| -) (?P<text>.+))"
)
_ANOTHER = re.compile(r"\b(or|and)\b|[,/]|(?<!\S)\(?([a-z]|\d{1,2})([.):]|$)")


def expect(answer: str, choices: list[Choice], rules: Rules) -> Check:
    if not choices:
        return _expect_label(answer)
    forms = [rules.answer_form] if rules.answer_form in FORMS else ["label", "text"]
    found = [index for form in forms if (index := position(answer, choices, form)) is not None]
    if not found:
        cause = f"its answer, {quoted(answer)}, is not among its {len(choices)} options."
        raise BadTask(cause, "answer_form")
    return lambda text: _picked(text, choices) == choices[found[0]].text


def position(answer: str, choices: list[Choice], form: str) -> int | None:
    """Which option the table's answer means, when it is read in this form."""
    if form == "text":
        return _by_text(answer, choices)
    if form == "label":
        return _by_label(answer, choices)
    if not re.fullmatch(r"[0-9]{1,2}", answer):
        return None
    index = int(answer) - (form == "from-1")
    return index if 0 <= index < len(choices) else None


def _by_label(answer: str, choices: list[Choice]) -> int | None:
    labels = [choice.label.casefold() for choice in choices]
    if (pick := _PICK.fullmatch(folded(answer))) and pick["label"] in labels and not pick["text"]:
        return labels.index(pick["label"])
    return _by_letter(answer, choices)


def _by_letter(text: str, choices: list[Choice]) -> int | None:
    """Any text after the letter has to be that option's own."""
    if not (pick := _PICK.fullmatch(folded(text.replace("**", "")))):
        return None
    index = LETTERS.find(pick["label"].upper(), 0, len(choices))
    if index < 0 or (pick["text"] and bare(pick["text"]) != bare(folded(choices[index].text))):
        return None
    return index


def _by_text(text: str, choices: list[Choice]) -> int | None:
    for case_sensitive in (True, False):
        texts = [bare(folded(choice.text, case_sensitive)) for choice in choices]
        if (wanted := bare(folded(text, case_sensitive))) in texts:
            return texts.index(wanted)
    return None


def _picked(text: str, choices: list[Choice]) -> str | None:
    index = _by_letter(text, choices)
    index = _by_text(text, choices) if index is None else index
    return None if index is None else choices[index].text


def _expect_label(answer: str) -> Check:
    """For options that are somewhere in the prompt's prose, where only their labels are known."""
    wanted = _PICK.fullmatch(folded(answer))
    if not wanted:
        cause = f"its answer, {quoted(answer)}, is not a letter, and the row lists no options."
        raise BadTask(cause, "choices")

    def check(text: str) -> bool:
        pick = _PICK.fullmatch(folded(text.replace("**", "")))
        if not pick or is_marked(text) or _ANOTHER.search(pick["text"] or ""):
            return False
        return pick["label"] == wanted["label"]

    return check


VERIFIER = Verifier(expect, "One option, by letter or text", "Give the letter of one option.")
