"""A figure over time, laid out in percentages for an SVG."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from training.plotting import measures
from training.plotting.measures import Measure
from training.plotting.spans import Span

MOST_LABELS = 5
ROUND_TOPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def holding(cls, values: Iterable[float | None]) -> "Scale":
        """It has zero in it, and ends at round numbers."""
        known = [0, *(value for value in values if value is not None)]
        low, high = 0 - _rounded_up(-min(known)), _rounded_up(max(known))
        return cls(low, high if high > low else 1)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


class Point(NamedTuple):
    steps: Span
    left: float
    x: float
    # None is a gap in the line.
    y: float | None
    text: str
    url: str


class Chart(NamedTuple):
    measure: Measure
    overall: str
    url: str
    low: str
    high: str
    points: list[Point]

    @property
    def width(self) -> float:
        return 100 / len(self.points)

    @property
    def labelled(self) -> list[Point]:
        every = next(n for n in (1, 2, 5, 10, 20) if len(self.points) <= n * MOST_LABELS)
        return self.points[::every]

    @property
    def path(self) -> str:
        runs = (run for is_gap, run in groupby(self.points, lambda p: p.y is None) if not is_gap)
        return "".join("M" + " ".join(f"{p.x:.2f},{p.y:.2f}" for p in run) for run in runs)


def draw(
    measure: Measure,
    values: Sequence[tuple[Span, float | None]],
    overall: tuple[Span, float | None],
    url: Callable[[Span], str],
    scale: Scale | None = None,
) -> Chart:
    """The points are evenly spaced. Each opens what is behind it, and so does the headline."""
    scale = scale or Scale.holding(value for _, value in values)
    width, points = 100 / len(values), []
    for place, (steps, value) in enumerate(values):
        y = None if value is None else 100 - 100 * scale.share(value)
        left, x = place * width, (place + 0.5) * width
        points.append(Point(steps, left, x, y, measure.written(value), url(steps)))
    low, high = (tick(measure, end) for end in scale)
    return Chart(measure, measure.written(overall[1]), url(overall[0]), low, high, points)


def tick(measure: Measure, value: float) -> str:
    return f"{100 * value:.3g}%" if measure.is_share else measures.short(value)


def _rounded_up(value: float) -> float:
    if value < 1e-300:
        return 0
    unit: float = 10 ** math.floor(math.log10(value))
    return next(top * unit for top in ROUND_TOPS if top * unit >= value * (1 - 1e-9))
