"""Reward by step, as bars to draw. Positions are percentages, so the chart fits any width."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MOST_COLUMNS = 120
# A few steps take the left of the chart, and not a slab each.
FEWEST_COLUMNS = 24
# Of the height: a reward too small to see is still not a zero.
SHORTEST_BAR = 4
MARGIN = 6


class Point(NamedTuple):
    seq: int
    reward: float


class Bar(NamedTuple):
    seq: int
    reward: float
    x: float
    y: float
    height: float


class Chart(NamedTuple):
    bars: list[Bar]
    steps_a_column: int
    width: float
    zero: float
    last_x: float
    lowest: float | None
    highest: float | None

    @property
    def end(self) -> float:
        return self.last_x + self.width


def draw(rewards: Iterable[tuple[int, float]], steps: int) -> Chart:
    """`rewards` are the steps that gave one, in order. Neighbours may share a column."""
    each = max(math.ceil(steps / MOST_COLUMNS), 1)
    width = 100 / max(math.ceil(steps / each), FEWEST_COLUMNS)
    columns = [
        _extremes(Point(*pair) for pair in pairs)
        for _, pairs in itertools.groupby(rewards, lambda pair: pair[0] // each)
    ]
    lowest = min((low.reward for low, _ in columns), default=None)
    highest = max((high.reward for _, high in columns), default=None)
    # Divided by the peak first, since the distance between two floats may not be one.
    peak = max(abs(lowest or 0), abs(highest or 0)) or 1
    above, below = max((highest or 0) / peak, 0), max(-(lowest or 0) / peak, 0)
    unit = (100 - 2 * MARGIN) / (above + below or 1)
    zero = 100 - MARGIN - below * unit

    def bar(point: Point) -> Bar:
        height = max(abs(point.reward) / peak * unit, SHORTEST_BAR) if point.reward else 0
        y = zero - height if point.reward > 0 else zero
        return Bar(*point, point.seq // each * width, y, height)

    bars = [bar(point) for low, high in columns for point in _worth_drawing(low, high)]
    return Chart(bars, each, width, zero, max(steps - 1, 0) // each * width, lowest, highest)


def _extremes(points: Iterator[Point]) -> tuple[Point, Point]:
    low = high = next(points)
    for point in points:
        if point.reward < low.reward:
            low = point
        elif point.reward > high.reward:
            high = point
    return low, high


def _worth_drawing(low: Point, high: Point) -> list[Point]:
    """No spike is averaged away, in either direction."""
    return [low] * (low.reward < 0) + [high] * (high.reward > 0) or [high]
