"""Environments over steps. One page of them is read, so the size of the pool costs nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Expression, F, QuerySet, Sum

from charts.measures import Measure
from charts.scales import Scale
from charts.spans import Span
from training.curriculum.models import Curriculum, Source
from training.curriculum.pages import measures, sql

SHOWN = {
    "chosen": measures.CHOSEN,
    "variance": measures.VARIANCE,
    "flat": measures.FLAT,
    "reward": measures.REWARD,
}
ORDERS: dict[str, F | Expression] = {
    "chosen": F("picks"),
    "variance": sql.value_of(measures.VARIANCE),
    "flat": sql.value_of(measures.FLAT),
    "reward": sql.value_of(measures.REWARD),
    "name": F("environment"),
}
SORTS = [*ORDERS, *(f"-{name}" for name in ORDERS)]
SHADES = 7
# Of a longer run it shows the end, since each pick is read.
MOST_PICKS = 500_000

# A source's position, and a column.
Place = tuple[int, int]


class Cell(NamedTuple):
    steps: Span
    picks: int
    # Both are None where it was not chosen, or no reward has come.
    value: float | None
    shade: int | None


class HeatMap(NamedTuple):
    measure: Measure
    span: Span
    low: str
    high: str
    rows: list[tuple[Source, list[Cell]]]


def sources(curriculum: Curriculum, sort: str, text: str) -> QuerySet[Source]:
    key = ORDERS[sort.removeprefix("-")]
    order = key.desc(nulls_last=True) if sort.startswith("-") else key.asc(nulls_last=True)
    return curriculum.sources.filter(environment__icontains=text).order_by(order, "position")


def heat_map(
    curriculum: Curriculum, shown: Sequence[Source], span: Span, measure: Measure
) -> HeatMap:
    span = span.latest(MOST_PICKS // curriculum.batch_size)
    positions, columns = {source.position for source in shown}, span.columns
    picks = _picks(curriculum, positions, span)
    if measure == measures.CHOSEN:
        values = {place: count / columns[place[1]].size for place, count in picks.items()}
    else:
        values = _measured(curriculum, positions, span, measure)
    scale = Scale.holding(values.values())

    def cell(position: int, column: int) -> Cell:
        value = values.get((position, column))
        shade = None if value is None else min(int(scale.share(value) * SHADES), SHADES - 1)
        return Cell(columns[column], picks[position, column], value, shade)

    rows = [(each, [cell(each.position, n) for n in range(len(columns))]) for each in shown]
    return HeatMap(measure, span, measure.tick(scale.low), measure.tick(scale.high), rows)


def _picks(curriculum: Curriculum, positions: set[int], span: Span) -> Counter[Place]:
    """From the batches, since a task whose results never came was chosen all the same."""
    by_column: dict[int, Counter[int]] = defaultdict(Counter)
    for step, chosen in curriculum.batches.filter(step__range=span).values_list("step", "sources"):
        by_column[span.column_of(step)].update(chosen)
    return Counter(
        {(each, n): own[each] for n, own in by_column.items() for each in positions & own.keys()}
    )


def _measured(
    curriculum: Curriculum, positions: set[int], span: Span, measure: Measure
) -> dict[Place, float]:
    results = curriculum.results.filter(source__in=positions, step__range=span)
    sums = results.annotate(column=sql.column_in(span)).values_list("source", "column")
    return {
        (source, column): above / below
        for source, column, above, below in sums.annotate(Sum(measure.above), Sum(measure.below))
        if below
    }
