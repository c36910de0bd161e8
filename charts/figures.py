"""Numbers as charts and the tables beside them write them."""

import math


def score(number: float) -> str:
    """To three places, or as many more as it takes: 0.9996 is not 1."""
    if number and not 1e-3 <= abs(number) < 1e7:
        return f"{number:.3g}"
    texts = (f"{number:.{places}f}" for places in range(3, 13))
    is_whole = abs(number - round(number)) < 1e-12
    return next((t for t in texts if is_whole or not float(t).is_integer()), f"{number:.3f}")


def percent(share: float) -> str:
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def dollars(amount: float) -> str:
    if not amount:
        return "$0"
    if amount >= 0.1:
        return f"${amount:,.2f}"
    return "$" + f"{float(f'{amount:.2g}'):.12f}".rstrip("0").ljust(4, "0")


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
