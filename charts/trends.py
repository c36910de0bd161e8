"""A figure over time, as a line."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from charts.measures import Measure
from charts.scales import Scale, Slot
from charts.spans import Span

MOST_LABELS = 5


class Reading(NamedTuple):
    # What it was measured over: in full, and as short as an axis needs it.
    over: str
    label: str
    # None is a gap in the line.
    value: float | None
    url: str
    interval: tuple[float, float] | None = None
    is_alarming: bool = False


class Point(NamedTuple):
    reading: Reading
    text: str
    slot: Slot
    y: float | None
    # The ends of its interval.
    ends: list[float]


class Trend(NamedTuple):
    measure: Measure
    overall: str
    url: str
    low: str
    high: str
    points: list[Point]
    threshold: float | None

    @property
    def labelled(self) -> list[Point]:
        every = next(n for n in (1, 2, 5, 10, 20, 50) if len(self.points) <= n * MOST_LABELS)
        return self.points[::every]

    @property
    def path(self) -> str:
        runs = (run for is_gap, run in groupby(self.points, lambda p: p.y is None) if not is_gap)
        return "".join(
            "M" + " ".join(f"{point.slot.middle:.2f},{point.y:.2f}" for point in run)
            for run in runs
        )


def draw(
    measure: Measure,
    readings: Sequence[Reading],
    overall: Reading,
    scale: Scale | None = None,
    threshold: float | None = None,
) -> Trend:
    """The points are evenly spaced. Each opens what is behind it, and so does the headline."""
    scale = scale or Scale.holding(reading.value for reading in readings)
    points = [
        _point(reading, measure, Slot.at(place, len(readings)), scale)
        for place, reading in enumerate(readings)
    ]
    low, high = measure.tick(scale.low), measure.tick(scale.high)
    rule = None if threshold is None else scale.y(threshold)
    return Trend(measure, measure.written(overall.value), overall.url, low, high, points, rule)


def over_steps(
    measure: Measure,
    values: Sequence[tuple[Span, float | None]],
    overall: tuple[Span, float | None],
    url: Callable[[Span], str],
    scale: Scale | None = None,
) -> Trend:
    def reading(steps: Span, value: float | None) -> Reading:
        return Reading(str(steps), f"{steps.first:,}", value, url(steps))

    return draw(measure, [reading(*each) for each in values], reading(*overall), scale)


def _point(reading: Reading, measure: Measure, slot: Slot, scale: Scale) -> Point:
    """An interval that would run off the scale stops at its edge."""
    y = None if reading.value is None else scale.y(reading.value)
    ends = [min(max(scale.y(end), 0), 100) for end in reading.interval or ()]
    return Point(reading, measure.written(reading.value), slot, y, ends)
