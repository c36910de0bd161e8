"""A value within its interval, as a line in a row of a table."""

from typing import NamedTuple

from charts.scales import Scale


class Line(NamedTuple):
    x: float
    left: float
    right: float


def draw(value: float, interval: tuple[float, float] | None, scale: Scale) -> Line:
    return Line(*map(scale.x, (value, *(interval or (value, value)))))
