"""A curriculum's figures over its steps."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import Count, Max, Sum

from charts import trends
from charts.measures import Measure, Sums
from charts.spans import Span
from charts.trends import Trend
from training.curriculum.models import Curriculum, Phase, Tally
from training.curriculum.pages import measures, sql
from training.curriculum.templatetags.curriculum_tags import groups_of

PLOTTED = (
    *(measures.VARIANCE, measures.FLAT, measures.REWARD),
    *(measures.COVERAGE, measures.BREADTH, measures.FAILED),
)


class Mark(NamedTuple):
    """Where a phase begins."""

    phase: Phase
    x: float


def of_steps(curriculum: Curriculum, span: Span) -> list[Trend]:
    batches = curriculum.batches.filter(step__range=span).annotate(column=sql.column_in(span))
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
    return [_chart(curriculum, measure, span, columns, whole) for measure in PLOTTED]


def marks(phases: Iterable[Phase], span: Span) -> list[Mark]:
    drawn = span.width * len(span.columns)
    return [
        Mark(phase, 100 * (phase.first_step - span.first) / drawn)
        for phase in phases
        if phase.first_step is not None and span.first < phase.first_step <= span.last
    ]


def _chart(
    curriculum: Curriculum, measure: Measure, span: Span, columns: Sequence[Sums], whole: Sums
) -> Trend:
    address = groups_of(curriculum, only=measure.only)
    values = list(zip(span.columns, map(measure.of, columns), strict=True))
    return trends.over_steps(
        measure, values, (span, measure.of(whole)), lambda s: f"{address}&{s.query}"
    )
