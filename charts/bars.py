"""Reward by step, as bars above and below zero."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from charts.scales import Scale, Slot

MOST_COLUMNS = 120
# A few steps take the left of the chart, and not a slab each.
FEWEST_COLUMNS = 24
# Of the height: a reward too small to see is still not a zero.
SHORTEST_BAR = 4
MARGIN = 6
INNER = 100 - 2 * MARGIN


class Point(NamedTuple):
    seq: int
    reward: float


class Bar(NamedTuple):
    seq: int
    reward: float
    slot: Slot
    y: float
    height: float


class Chart(NamedTuple):
    bars: list[Bar]
    steps_a_column: int
    zero: float
    last: Slot
    lowest: float | None
    highest: float | None

    @property
    def first(self) -> Slot:
        return Slot(0, self.last.width)


def draw(rewards: Iterable[tuple[int, float]], steps: int) -> Chart:
    """`rewards` are the steps that gave one, in order. Neighbours may share a column."""
    each = max(math.ceil(steps / MOST_COLUMNS), 1)
    among = max(math.ceil(steps / each), FEWEST_COLUMNS)
    columns = [
        _extremes(Point(*pair) for pair in pairs)
        for _, pairs in itertools.groupby(rewards, lambda pair: pair[0] // each)
    ]
    lowest = min((low.reward for low, _ in columns), default=None)
    highest = max((high.reward for _, high in columns), default=None)
    low, high = min(lowest or 0, 0), max(highest or 0, 0)
    scale = Scale(low, high if high > low else 1)
    zero = 100 - MARGIN - INNER * scale.share(0)

    def bar(point: Point) -> Bar:
        height = max(INNER * scale.length(point.reward), SHORTEST_BAR) if point.reward else 0
        y = zero - height if point.reward > 0 else zero
        return Bar(*point, Slot.at(point.seq // each, among), y, height)

    bars = [bar(point) for extremes in columns for point in _worth_drawing(*extremes)]
    return Chart(bars, each, zero, Slot.at(max(steps - 1, 0) // each, among), lowest, highest)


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
