"""A leaderboard's charts: score against cost, and each row's interval."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from charts import figures, intervals, scatter
from charts.scales import Scale
from evaluations.statistics import Interval

_WRITTEN: dict[str, Callable[[float], str]] = {"cost": figures.dollars, "tokens": figures.count}


class Row(Protocol):
    model: str
    score: float | None
    interval: Interval | None
    doubtful: bool
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class Plot(NamedTuple):
    against: str
    chart: scatter.Scatter
    # The models for which this measure is unknown, and whether the other is known for any.
    left_out: list[str]
    has_other: bool


def draw(linked: Sequence[tuple[Row, str]], against: str = "") -> Plot | None:
    """Against cost, unless tokens are asked for, or there are no two costs to compare."""
    scored = [(row, link) for row, link in linked if row.score is not None]
    known = {
        measure: [(row, link, x) for row, link in scored if (x := _spent(row, measure)) is not None]
        for measure in ("cost", "tokens")
    }
    if not known.get(against):
        against = "cost" if len(known["cost"]) >= min(2, len(known["tokens"]) or 1) else "tokens"
    entries = [_entry(*each, against) for each in known[against]]
    if not (chart := scatter.draw(entries, _WRITTEN[against])):
        return None
    left_out = [row.model for row, _ in scored if _spent(row, against) is None]
    return Plot(against, chart, left_out, has_other=all(known.values()))


def spans(rows: Sequence[Row], bounds: Interval | None) -> list[intervals.Line | None]:
    """Each row's interval and score along one scale, for its line in a table."""
    marks = [(row.score, *(row.interval or ())) for row in rows]
    ends = [end for end in (*(bounds or ()), *chain(*marks)) if end is not None]
    if not ends or min(ends) == max(ends):
        return [None] * len(rows)
    scale = Scale(min(ends), max(ends))
    return [
        None if row.score is None else intervals.draw(row.score, row.interval, scale)
        for row in rows
    ]


def _spent(row: Row, measure: str) -> float | None:
    if measure == "cost":
        return row.cost
    return None if row.input_tokens is None else row.input_tokens + (row.output_tokens or 0)


def _entry(row: Row, link: str, spent: float, against: str) -> scatter.Entry:
    score, unit = row.score or 0.0, " tokens" if against == "tokens" else ""
    title = f"{row.model}: {figures.score(score)} for {_WRITTEN[against](spent)}{unit}"
    name = row.model.partition("/")[2]
    return scatter.Entry(name, title, link, spent, score, row.interval, row.doubtful)
