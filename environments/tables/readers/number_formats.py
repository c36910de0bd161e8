"""Show a workbook's number as its format did. Dates that follow the reader's locale are ISO."""

import functools
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

GENERAL = "General"
_ISO = "yyyy-mm-dd"
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"},
    **{19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: f"{_ISO} h:mm", 45: "mm:ss"},
    **{46: "[h]:mm:ss", 47: "mm:ss.0", 48: "0.0E+0"},
    **dict.fromkeys([37, 38], "#,##0;(#,##0)"),
    **dict.fromkeys([39, 40], "#,##0.00;(#,##0.00)"),
    **dict.fromkeys([32, 33], "h:mm:ss"),
    **dict.fromkeys([14, *range(27, 32), *range(34, 37), *range(50, 59)], _ISO),
}

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|(?<=s)\.0+|y+|m+|d+|h+|s+'
    r"|(?:[#0?]+ +)?[#0?]+/(?:[#?]+|\d+)|\.?[#0?][#0?,.]*(?:E[-+]0+)?|.",
    re.IGNORECASE | re.DOTALL,
)
_OF_TIME = re.compile(r"[ymdhs]+|\[[hms]+\]", re.IGNORECASE)
_OF_DIGITS = re.compile(r"\.?[#0?]")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(stored: str, code: str, *, from_1904: bool = False) -> str:
    number = Decimal(f"{float(stored):.15g}")  # A spreadsheet shows no more digits than that.
    if code in (GENERAL, "@", "") or not number.is_finite():
        return _general(number)
    sections = _sections(code)
    index = 1 if number < 0 else 2 if number == 0 else 0
    tokens = sections[index if index < len(sections) else 0]
    if any(_OF_TIME.fullmatch(token) for token in tokens):
        return _moment(float(stored), tokens, from_1904)
    sign = "-" if number < 0 and len(sections) == 1 else ""
    return sign + _number(abs(number), tokens).strip()


@functools.lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    if re.search(r"\[[<>=]", code):  # Its sections are chosen by conditions.
        return [[GENERAL]]
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _general(number: Decimal) -> str:
    return f"{number:f}" if -10 < number.adjusted() < 21 else f"{number:E}"


def _literal(token: str) -> str:
    if token.startswith("[$"):  # A currency, and the locale that it is from.
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":
        return ""
    return token.strip('"').removeprefix("\\")


def _number(number: Decimal, tokens: list[str]) -> str:
    number *= 100 ** tokens.count("%")
    patterns = [token for token in tokens if _OF_DIGITS.match(token)]
    filled = iter(_spread(number, patterns) if patterns[1:] else map(_digits, [number], patterns))
    texts = {"general": _general(number), "@": _general(number)}
    return "".join(
        next(filled) if token in patterns else texts.get(token.lower()) or _literal(token)
        for token in tokens
    )


def _spread(number: Decimal, patterns: list[str]) -> list[str]:
    """One number's digits among several groups, as in the telephone number `000-0000`."""
    digits, groups = _digits(number, "".join(patterns)), []
    for pattern in reversed(patterns[1:]):
        groups.append(digits[-len(pattern) :])
        digits = digits[: -len(pattern)]
    return [digits, *reversed(groups)]


def _digits(number: Decimal, pattern: str) -> str:
    if "/" in pattern:
        return _fraction(Fraction(number), pattern)
    pattern, _, exponent = pattern.upper().partition("E")
    if exponent:
        power = number.adjusted() if number else 0
        sign = "-" if power < 0 else exponent[0].strip("-")
        return f"{_digits(number.scaleb(-power), pattern)}E{sign}{abs(power):0{len(exponent) - 1}}"
    number = number.scaleb(-3 * (len(pattern) - len(pattern := pattern.rstrip(","))))
    before, _, after = pattern.partition(".")
    rounded = number.quantize(Decimal(1).scaleb(-len(after[:30])), context=_EXACT)
    whole, _, decimals = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0").zfill(before.count("0"))
    decimals = decimals.rstrip("0").ljust(after.count("0"), "0")
    if "," in before:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    return f"{whole}.{decimals}" if decimals else whole


def _fraction(number: Fraction, pattern: str) -> str:
    below = pattern.partition("/")[2]
    whole = int(number) if " " in pattern else 0
    if below.isdigit() and int(below):
        top, bottom = round((number - whole) * int(below)), int(below)
    else:
        top, bottom = (number - whole).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    if " " in pattern and top in (0, bottom):
        return str(whole + top // bottom)
    return f"{whole or ''} {top}/{bottom}".strip()


def _moment(days: float, tokens: list[str], from_1904: bool) -> str:
    if not 0 <= days < 2_957_000:
        return _general(Decimal(f"{days:.15g}"))
    # Excel counts a 29 February 1900, which never was.
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 if days >= 61 else 31)
    elapsed = timedelta(milliseconds=round(days * 86_400_000))
    fields = _fields(epoch + elapsed, elapsed, twelve_hours="AM/PM" in map(str.upper, tokens))
    return "".join(fields.get(name) or _literal(token) for token, name in _named(tokens))


def _named(tokens: list[str]) -> list[tuple[str, str]]:
    """An `m` means minutes after an hour or before a second, and there its name is `n`."""
    names = [token.lower() for token in tokens]
    places = [index for index, name in enumerate(names) if _OF_TIME.fullmatch(name)]
    units = ["", *(names[index].strip("[")[0] for index in places), ""]
    for index, before, after in zip(places, units, units[2:], strict=False):
        if names[index] in ("m", "mm") and (before == "h" or after == "s"):
            names[index] = names[index].replace("m", "n")
    return list(zip(tokens, names, strict=True))


def _fields(at: datetime, elapsed: timedelta, *, twelve_hours: bool) -> dict[str, str]:
    hour = (at.hour % 12 or 12) if twelve_hours else at.hour
    seconds = int(elapsed.total_seconds())
    fields = {"yyyy": f"{at:%Y}", "yy": f"{at:%y}", "mmm": f"{at:%b}", "mmmm": f"{at:%B}"}
    fields |= {"ddd": f"{at:%a}", "dddd": f"{at:%A}", "am/pm": f"{at:%p}"}
    fields |= {f".{'0' * n}": f".{at:%f}"[: n + 1] for n in (1, 2, 3)}
    counts = {"m": at.month, "d": at.day, "h": hour, "n": at.minute, "s": at.second}
    for unit, count in counts.items():
        fields |= {unit: str(count), unit * 2: f"{count:02}"}
    for unit, length in {"h": 3600, "m": 60, "s": 1}.items():
        fields |= {f"[{unit}]": str(seconds // length), f"[{unit * 2}]": f"{seconds // length:02}"}
    return fields
