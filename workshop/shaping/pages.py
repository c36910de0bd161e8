"""What a shaping run's page shows."""

from typing import Any, NamedTuple

import msgspec

from charts import intervals, trends
from charts.measures import Measure
from charts.scales import Scale
from charts.spans import Span
from charts.trends import Trend
from workshop.models import Round, Run
from workshop.shaping import measurements, publishing
from workshop.shaping.comparisons import Comparison, Standing
from workshop.shaping.measurements import FINAL, Measurement
from workshop.shaping.plans import METHODS, Plan

SUCCESS = Measure("Success", "By the environment alone.", is_share=True)
SHAPED = Measure("Shaped return", "What the agent was paid.")
UNSHAPED = Measure("Unshaped return", "The environment's own reward.")


class EpisodeSpan(Span):
    def __str__(self) -> str:
        return f"episodes {self.first + 1:,} to {self.last + 1:,}"


class Shown(NamedTuple):
    round: Round
    seen: Measurement

    @property
    def anchor(self) -> str:
        return FINAL if self.round.arm == FINAL else f"round-{self.round.number}"

    @property
    def is_trained(self) -> bool:
        return measurements.is_trained(self.round)

    @property
    def charts(self) -> list[Trend]:
        seen, curves = self.seen, self.seen.curves
        if not curves:
            return []
        starts = range(0, curves.episodes, curves.width)
        spans = [EpisodeSpan(at, min(at + curves.width, curves.episodes) - 1) for at in starts]
        plotted = (
            (SUCCESS, curves.success, seen.success_rate),
            (SHAPED, curves.shaped, seen.mean_reward),
            (UNSHAPED, curves.unshaped, seen.mean_unshaped),
        )
        return [
            trends.over_steps(
                measure,
                [(span, values[n] if n < len(values) else None) for n, span in enumerate(spans)],
                (spans[-1], latest),
                lambda _: f"#{self.anchor}",
                Scale(0, 1) if measure.is_share else None,
            )
            for measure, values, latest in plotted
            if values
        ]


class Row(NamedTuple):
    standing: Standing
    meaning: str
    line: intervals.Line


def context(run: Run) -> dict[str, Any]:
    own = [_shown(round) for round in run.rounds.filter(arm__in=["", FINAL])]
    rounds = [each for each in own if not each.round.arm]
    is_settled = "best" in run.outcome or not run.job.is_open
    best = measurements.best(each.round for each in rounds) if is_settled else None
    comparison = msgspec.convert(run.outcome.get("comparison"), Comparison | None)
    assert run.release
    return {
        "plan": msgspec.convert(run.settings, Plan),
        "rounds": rounds,
        "best": next((each for each in rounds if each.round is best), None),
        "everything": own,
        "next_version": publishing.next_version(run.owner, run.release.environment.name),
        "comparison": comparison,
        "rows": _rows(comparison) if comparison else [],
    }


def under_way(run: Run) -> Shown | None:
    round = run.rounds.filter(arm__in=["", FINAL], ended_at=None).first()
    return _shown(round) if round else None


def _shown(round: Round) -> Shown:
    return Shown(round, Measurement.stored_in(round))


def _rows(comparison: Comparison) -> list[Row]:
    ends = [each.interval or (each.mean, each.mean) for each in comparison.methods]
    is_share = comparison.metric == "success_rate"
    scale = Scale(0, 1) if is_share else Scale.holding(end for pair in ends for end in pair)
    return [
        Row(each, METHODS[each.method].meaning, intervals.draw(each.mean, each.interval, scale))
        for each in comparison.methods
    ]
