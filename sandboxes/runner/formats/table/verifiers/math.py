"""The same mathematical value, as math-verify judges it."""

import importlib
import logging
import re
from typing import Any

from .. import replies
from ..choices import Choice
from ..rules import BadTask, Rules, quoted
from .base import Check, Verifier

LONGEST = 2000

_TEXT = re.compile(r"\\(?:text\w*|mathrm|mbox)\{[^{}]*\}")
_WORD = re.compile(r"(?<![\\a-z{])[a-z]{3,}", re.IGNORECASE)
_FUNCTION = re.compile(r"(?<![\\a-z])(sin|cos|tan|log|ln|exp|pi)(?![a-z])")
_INLINE = re.compile(r"\$\$?([^$]+)\$\$?|\\\((.+?)\\\)")
_NAMES = {"sin", "cos", "tan", "log", "exp", "sqrt"}
# math-verify would add these two numbers up.
_SIDE_BY_SIDE = re.compile(r"(?<![\^_/\d])\d+\s+\d++(?!/)")
_HEDGE = re.compile(r"\d|\b(or|not|maybe|hundred|thousand|\w+illion)s?\b|n't\b", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d)(?:,?\\[,!])(?=\d{3}(?!\d))")
_SPACE = re.compile(r"\\(?:[,;:! ]|q?quad\b)|~")
# math-verify rounds to six places, so it takes all small numbers for one.
NOISE, SMALL, CLOSE = 1e-100, 0.01, 1e-3


def expect(answer: str, choices: list[Choice], rules: Rules) -> Check:
    wanted = replies.final(answer)
    unescaped = re.sub(r"\\.", "", wanted)
    if len(wanted) > LONGEST or unescaped.count("{") != unescaped.count("}") or _is_prose(wanted):
        cause = f"its answer, {quoted(answer)}, is not one mathematical expression."
        raise BadTask(cause, "verifier")
    return lambda text: _equal(wanted, text)


def _equal(wanted: str, text: str) -> bool:
    # math-verify would pick one number out of a sentence, or out of several marked answers.
    if replies.is_marked(text) or len(text := _expression(text)) > LONGEST:
        return False
    wanted, text = (_SPACE.sub(" ", _THOUSANDS.sub("", each)) for each in (wanted, text))
    if any(has(text) and not has(wanted) for has in (_SIDE_BY_SIDE.search, _hedges_in_words)):
        return False
    if "".join(text.split()) == "".join(wanted.split()):
        return True
    if _is_prose(text) or not _has_sides_of(wanted, text):
        return False
    gold, given = _parse(wanted), _parse(text)
    agree = _library().verify(gold, given, timeout_seconds=None, raise_on_error=True)
    return bool(agree) and not _are_small_and_apart(gold[0], given[0])


def _hedges_in_words(text: str) -> bool:
    """math-verify drops what `\\text` holds, taking it for a unit."""
    return any(map(_HEDGE.search, _TEXT.findall(text)))


def _are_small_and_apart(*expressions: Any) -> bool:
    sides = [getattr(each, "rhs", each) for each in expressions]
    if not all(getattr(side, "is_number", False) and side.is_finite for side in sides):
        return False
    one, other = (side.doit().evalf() for side in sides)
    largest = max(abs(one), abs(other))
    # An expression that is zero, such as sin(1)^2 + cos(1)^2 - 1, evaluates to almost zero.
    return bool(NOISE < largest < SMALL and abs(one - other) > CLOSE * largest)


def _expression(text: str) -> str:
    """The one formula in a sentence, else the text as it is."""
    formulas = ["".join(groups) for groups in _INLINE.findall(text)]
    if len(formulas) == 1 and not _HEDGE.search(_INLINE.sub(" ", text)):
        return formulas[0]
    return text


def _is_prose(text: str) -> bool:
    words = _WORD.findall(_TEXT.sub("", text))
    return sum(word not in _NAMES for word in words) > 2


def _has_sides_of(wanted: str, text: str) -> bool:
    """Of `3 = 4 = 5`, math-verify would read only the 5."""
    return "=" in wanted or not re.search(r"(?:^|=)[\d\s.+-]+=", text)


def _parse(text: str) -> Any:
    latex = _FUNCTION.sub(r"\\\1 ", text.replace("**", "^").replace("$", "").replace("\n", " "))
    latex = re.sub(r"(?<!\\)sqrt\(([^()]*)\)", r"\\sqrt{\1}", latex)
    library = _library()
    return library.parse(
        f"\\boxed{{{latex}}}",
        [library.LatexExtractionConfig(boxed_match_priority=0)],
        fallback_mode="no_fallback",
        extraction_mode="first_match",
        parsing_timeout=None,  # Its own time-outs would pass for wrong answers.
        raise_on_error=True,
    )


def _library() -> Any:
    return importlib.import_module("math_verify")


def _warm_up() -> None:
    logging.getLogger("math_verify").setLevel(logging.ERROR)
    if not _equal(r"\frac{x^2}{2} + \sqrt{4}", "2 + 0.5x^2"):
        raise RuntimeError("math-verify does not work here.")


VERIFIER = Verifier(
    expect,
    "An equal expression",
    "Give one expression, in LaTeX or plain text.",
    requirements=("math-verify[antlr4-13-2]==0.9.0",),
    warm_up=_warm_up,
)
