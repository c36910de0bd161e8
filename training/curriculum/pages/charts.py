"""Figures over time, laid out in percentages for an SVG."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from django.db.models import Count, Max, Sum

from training.curriculum.models import Curriculum, Phase, Tally
from training.curriculum.pages import measures
from training.curriculum.pages.measures import Measure, Sums
from training.curriculum.pages.spans import Span

PLOTTED = (
    *(measures.VARIANCE, measures.FLAT, measures.REWARD),
    *(measures.COVERAGE, measures.BREADTH, measures.FAILED),
)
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


class Chart(NamedTuple):
    measure: Measure
    overall: str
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


class Mark(NamedTuple):
    """Where a phase begins."""

    phase: Phase
    x: float


def charts(curriculum: Curriculum, span: Span) -> list[Chart]:
    batches = curriculum.batches.filter(step__range=span).annotate(column=span.column_in_sql)
    added = {f"all_{name}": Sum(name) for name in (*Tally.SUMS, "environments")}
    rows = batches.values("column").annotate(**added, batches=Count("*"), reach=Max("covered"))
    columns = [
        {name.removeprefix("all_"): value for name, value in row.items()}
        | {"episodes": row["all_scored"] + row["all_failed"]}
        | {"covered": row["reach"], "pool": curriculum.task_count}
        for row in rows.order_by("column")
    ]
    whole = {name: sum(column[name] for column in columns) for name in columns[0]}
    whole |= {name: columns[-1][name] for name in ("covered", "pool")}
    return [_chart(measure, span, columns, whole) for measure in PLOTTED]


def marks(phases: Iterable[Phase], span: Span) -> list[Mark]:
    drawn = span.width * len(span.columns)
    return [
        Mark(phase, 100 * (phase.first_step - span.first) / drawn)
        for phase in phases
        if phase.first_step is not None and span.first < phase.first_step <= span.last
    ]


def _chart(measure: Measure, span: Span, columns: Sequence[Sums], whole: Sums) -> Chart:
    values = list(map(measure.of, columns))
    scale, width, points = Scale.holding(values), 100 / len(values), []
    for place, (steps, value) in enumerate(zip(span.columns, values, strict=True)):
        y = None if value is None else 100 - 100 * scale.share(value)
        points.append(Point(steps, place * width, (place + 0.5) * width, y, measure.written(value)))
    low, high = (tick(measure, end) for end in scale)
    return Chart(measure, measure.written(measure.of(whole)), low, high, points)


def tick(measure: Measure, value: float) -> str:
    return f"{100 * value:.3g}%" if measure.is_share else measures.short(value)


def _rounded_up(value: float) -> float:
    if value < 1e-300:
        return 0
    unit: float = 10 ** math.floor(math.log10(value))
    return next(top * unit for top in ROUND_TOPS if top * unit >= value * (1 - 1e-9))
