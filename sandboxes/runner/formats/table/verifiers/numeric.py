"""One number, however it is written."""

import re
import unicodedata
from fractions import Fraction

from .. import replies
from ..choices import Choice
from ..rules import BadTask, Rules, quoted
from .base import Check, Verifier

LONGEST = 1000
# Forgives the last digits of a float that was written out in full.
ROUNDING = Fraction(1, 10**12)

_NUMBER = re.compile(
    r"(?<![\w.,])(?P<sign>[-+]?)[$€£¥₩]? ?"
    r"(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)"
    r"(?:e(?P<exponent>[-+]?\d{1,3}))?(?: ?/ ?(?P<divisor>0*[1-9]\d*))?",
    re.ASCII | re.IGNORECASE,
)
_SPELLINGS = {
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "{,}": ",",
    "\\$": "$",
    "\\%": "%",
    "**": "",
    "^{\\circ}": "°",
    "^\\circ": "°",
    "\\,": "\N{NARROW NO-BREAK SPACE}",
    "\\ ": " ",
}
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_GROUP_SPACE = re.compile(r"(?<=\d)[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}](?=\d{3})")
_LATEX_TEXT = re.compile(r"\\(?:text\w*|mathrm|mathbf)\{([^{}]*)\}")
_UNIT_POWER = re.compile(r"(?:(?<=[a-z]{2})|(?<=\bm))(?:\^\{?[23]\}?|[²³])(?!\d)")
_PROSE = re.compile(r"(?:[^\W\d]|[\s.,:;=%°'\"$€£¥₩()]|(?<=[a-z])[-/](?=[a-z]))*", re.IGNORECASE)
# Words beside a number that hedge it, deny it, change it, or are another.
_CHANGES_IT = re.compile(
    r"\b(or|maybe|perhaps|than|least|most|between|under|over|above|below"
    r"|not|cannot|never|no|wrong|incorrect|false|except"
    r"|minus|negative|plus|times|half|twice|double|triple|squared|cubed|root|sqrt|log|ln|sin|cos"
    r"|tan|exp|pi|π|nan|inf|infinity|zero|one|two|three|four|five|six|seven|eight|nine|eleven"
    r"|twelve|twenty|(thir|fo?ur|for|fif|six|seven|eigh|nine)(teen|ty)"
    r"|(ten|dozen|hundred|thousand|(m|b|tr)illion)(th)?s?)\b|n't\b",
    re.IGNORECASE,
)
_MULTIPLIER = re.compile(r"(k|M|B|bn|e|i|j|x)\b")


def expect(answer: str, choices: list[Choice], rules: Rules) -> Check:
    wanted = written_alone(answer, rules.decimal)
    if wanted is None:
        if rules.decimal != "," and written_alone(answer, ",") is not None:
            raise BadTask(f"its answer, {quoted(answer)}, has a decimal comma.", "decimal")
        raise BadTask(f"its answer, {quoted(answer)}, is not a number.", "verifier")

    def check(text: str) -> bool:
        given = _stated(_with_point(text) if rules.decimal == "," and "," in text else text)
        slack = 0 if wanted.denominator == 1 else abs(wanted) * ROUNDING
        return given is not None and abs(given - wanted) <= Fraction(str(rules.tolerance)) + slack

    return check


def written_alone(text: str, decimal: str = ".") -> Fraction | None:
    """The number that the text is or marks, with at most a currency or percent sign."""
    if text.isascii() and text.isdigit() and len(text) <= LONGEST:
        return Fraction(int(text))
    text = replies.final(text)
    if decimal == ",":
        if re.search(r"\.(?!\d{3}(?!\d))", text):
            return None
        text = _with_point(text)
    match = _NUMBER.fullmatch(_respelt(text).rstrip("%€ ")) if len(text) <= LONGEST else None
    return _value(match) if match else None


def _stated(text: str) -> Fraction | None:
    """The only number in the text, provided that the words around it leave it as it is."""
    text = _UNIT_POWER.sub("", _respelt(_LATEX_TEXT.sub(r"\1", text)))
    if len(text) > LONGEST or not (match := _NUMBER.search(text)):
        return None
    before, after = text[: match.start()], text[match.end() :]
    rest = f"{before} {after}"
    if not _PROSE.fullmatch(rest) or _CHANGES_IT.search(rest) or _MULTIPLIER.match(after):
        return None
    return None if any(character.isnumeric() for character in rest) else _value(match)


def _value(match: re.Match[str]) -> Fraction:
    value = Fraction(match["sign"] + match["digits"].replace(",", ""))
    return value * Fraction(10) ** int(match["exponent"] or 0) / int(match["divisor"] or 1)


def _respelt(text: str) -> str:
    for written, plain in _SPELLINGS.items():
        text = text.replace(written, plain)
    text = _LATEX_FRACTION.sub(r"\1/\2", _GROUP_SPACE.sub(",", text))
    return re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.digit(digit[0])), text)


def _with_point(text: str) -> str:
    return text.translate({ord(","): ".", ord("."): ","})


VERIFIER = Verifier(expect, "The same number", "Give one number.")
