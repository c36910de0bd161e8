"""Numbers as pages write them. `chart_tags` gives these to templates."""

import math
from decimal import Decimal


def score(number: float) -> str:
    """To three places, or as many more as it takes: 0.9996 is not 1."""
    if number and not 1e-3 <= abs(number) < 1e7:
        return f"{number:.3g}"
    texts = (f"{number:.{places}f}" for places in range(3, 13))
    is_whole = abs(number - round(number)) < 1e-12
    return next((t for t in texts if is_whole or not float(t).is_integer()), f"{number:.3f}")


def percent(share: float) -> str:
    """A whole percentage. Only none is 0%, and only all is 100%."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def rate(share: float) -> str:
    """A percentage to three figures, where a small one matters. Only all is 100%."""
    text = f"{Decimal(f'{100 * share:.3g}'):f}%"
    return ">99.9%" if text == "100%" and share < 1 else text


def dollars(amount: float) -> str:
    """To three figures at least, since one call may cost a millionth."""
    places = max(2, 2 - math.floor(math.log10(amount))) if amount else 2
    whole, _, fraction = f"{amount:,.{places}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def count(amount: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if amount >= size * 0.9995:
            return f"{amount / size:.3g}{suffix}"
    return f"{amount:g}"


def p_value(p: float) -> str:
    """Rounded down, so that one just under 0.05 does not read as 0.05."""
    return "< 0.001" if p < 0.001 else f"= {math.floor(p * 1000) / 1000:g}"


def short(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e7 else f"{number:.3g}"


def reward(number: float) -> str:
    """To two places, or as many more as it takes: 0.996 is not 1, and 0.004 is not 0."""
    if abs(number) >= 1e7:
        return f"{number:.3g}"
    if float(number).is_integer():
        return f"{number:.0f}"
    text = f"{number:.2f}"
    return score(number) if float(text).is_integer() else text


def brief(number: float) -> str:
    """Never rounded without a sign of it: 0.9999999 is not 1."""
    text = repr(number).removesuffix(".0")
    return text if len(text) <= 9 else f"≈{number:.3g}"
