"""What an evaluation found: its score, how sure that is, what it cost and what failed."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import get_args

from django.db.models import Q, QuerySet
from msgspec import Struct

from episodes.models import Status
from episodes.shapes import FaultKind, FaultSource
from evaluations import statistics, tallies
from evaluations.models import Benchmark, Evaluation, Trial
from evaluations.statistics import Interval
from evaluations.tallies import Tally, Task
from rollyard import HubError

OUTCOMES = {
    "scored": "Counted in the score",
    "right": "Passed",
    "wrong": "Did not pass",
    "truncated": "Truncated",
    "failed": "Failed",
    "provoked": "Failed, provoked by the model",
    "left-out": "Left out of the score",
    "unscored": "Ended without a score",
}


class Passes(Struct):
    k: int
    pass_at_k: float
    pass_hat_k: float
    # How many have k episodes whose success is known.
    tasks: int


class Cause(Struct):
    source: str
    kind: str
    provoked: bool
    episodes: int
    # Finds them with `with_outcome`.
    outcome: str


class Summary(Struct):
    metric: str
    range: Interval | None
    # The mean over tasks of each task's mean, and its 95% interval.
    score: float | None
    interval: Interval | None
    # Had every episode that is left out been wrong.
    score_if_wrong: float | None
    # What a wrong episode scores.
    floor: float
    tasks: int  # With a score.
    episodes: int  # That have ended, however.
    truncated: int  # By a limit or a full context. They are graded as they stand.
    failed: int
    provoked: int  # Of the failed. They count as wrong.
    unscored: int  # They did not fail, and have no value for the metric.
    left_out: int  # The unscored, and the failed that were not provoked.
    causes: list[Cause]
    passes: list[Passes]
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


class Result:
    """An evaluation's figures, for each task and in all."""

    def __init__(self, evaluation: Evaluation, tally: Tally, floor: float) -> None:
        self.evaluation, self.tally, self.floor = evaluation, tally, floor
        self.failed = Counter(each.index for each in tally.failures)
        self.provoked = Counter(each.index for each in tally.failures if each.provoked)
        self.unscored = sum(task.unscored for task in tally.tasks)
        self.left_out = self.unscored + self.failed.total() - self.provoked.total()

    @cached_property
    def scores(self) -> dict[int, float]:
        return {
            task.index: self._mean(task, self.provoked.get(task.index, 0))
            for task in self.tally.tasks
            if task.scored or task.index in self.provoked
        }

    @cached_property
    def attempts(self) -> dict[int, tuple[int, int]]:
        """For each task, how many episodes are known to have passed or not, and how many did."""
        known = any(task.judged for task in self.tally.tasks)
        if not (known or bounds(self.evaluation.benchmark)):
            return {}
        return {
            task.index: (count, task.passed)
            for task in self.tally.tasks
            if (count := task.judged + self.provoked.get(task.index, 0))
        }

    @cached_property
    def summary(self) -> Summary:
        benchmark, tally = self.evaluation.benchmark, self.tally
        scores, range = list(self.scores.values()), bounds(benchmark)
        score = statistics.mean(scores) if scores else None
        return Summary(
            metric=benchmark.definition.scorer.metric,
            range=range,
            score=score,
            interval=statistics.interval(scores, range),
            score_if_wrong=self._if_wrong() if self.left_out else score,
            floor=self.floor,
            tasks=len(scores),
            episodes=tally.episodes,
            truncated=tally.truncated,
            failed=self.failed.total(),
            provoked=self.provoked.total(),
            unscored=self.unscored,
            left_out=self.left_out,
            causes=self._causes(),
            passes=self._passes(benchmark.definition.rollouts),
            input_tokens=tally.input_tokens,
            output_tokens=tally.output_tokens,
            cost=tally.cost,
        )

    def _mean(self, task: Task, wrong: int) -> float:
        if not wrong:
            return task.mean
        share = wrong / (wrong + task.scored)
        return task.mean * (1 - share) + self.floor * share

    def _if_wrong(self) -> float:
        tasks, failed = self.tally.tasks, self.failed
        return statistics.mean([self._mean(t, failed.get(t.index, 0) + t.unscored) for t in tasks])

    def _causes(self) -> list[Cause]:
        counts = Counter((each.source, each.kind, each.provoked) for each in self.tally.failures)
        return [Cause(*key, count, _cause_name(*key)) for key, count in counts.most_common()]

    def _passes(self, rollouts: int) -> list[Passes]:
        """At each power of two, and at the number of rollouts."""
        alike = Counter(self.attempts.values())
        found = []
        for k in sorted({rollouts, *(2**power for power in range(rollouts.bit_length()))}):
            enough = [(each, count) for each, count in alike.items() if each[0] >= k]
            if tasks := sum(count for _, count in enough):
                some = sum(statistics.pass_at(k, *each) * count for each, count in enough)
                every = sum(statistics.pass_all(k, *each) * count for each, count in enough)
                found.append(Passes(k, some / tasks, every / tasks, tasks))
        return found


def summarise(evaluation: Evaluation) -> Summary:
    """Of the trials that have ended so far."""
    return of(evaluation.benchmark, [evaluation])[0].summary


def of(benchmark: Benchmark, evaluations: Sequence[Evaluation]) -> list[Result]:
    """A wrong episode scores the low end of the range, or 0 without one. If a real episode of the
    benchmark scored less, it scores that, so that no model gains by a fault."""
    counted = tallies.of(evaluations)
    lows = [(bounds(benchmark) or (0.0,))[0], tallies.lowest(benchmark)]
    return [
        Result(evaluation, tally, min(low for low in (*lows, tally.lowest) if low is not None))
        for evaluation, tally in zip(evaluations, counted, strict=True)
    ]


def bounds(benchmark: Benchmark) -> Interval | None:
    if benchmark.definition.scorer.metric == "success":
        return 0.0, 1.0
    # The range is of the environment's own reward, and a bonus may go beyond it.
    return None if benchmark.is_shaped else benchmark.release.manifest.verifier.range


def with_outcome(trials: QuerySet[Trial], benchmark: Benchmark, outcome: str) -> QuerySet[Trial]:
    """The outcome is one of `OUTCOMES`, or that of a `Cause`."""
    scored = Q(**{f"episode__{benchmark.definition.scorer.metric}__isnull": False})
    failed, provoked = Q(episode__status=Status.FAILED), Q(episode__fault_provoked=True)
    conditions = {
        "scored": scored | provoked,
        "right": Q(episode__success=True),
        "wrong": Q(episode__success=False) | provoked,
        "truncated": Q(episode__status=Status.TRUNCATED),
        "failed": failed,
        "provoked": provoked,
        "left-out": ~scored & ~provoked,
        "unscored": ~scored & ~failed,
    } | {
        _cause_name(source, kind, blamed): Q(
            episode__fault_source=source, episode__fault_kind=kind, episode__fault_provoked=blamed
        )
        for source in get_args(FaultSource)
        for kind in get_args(FaultKind)
        for blamed in (False, True)
    }
    if outcome not in conditions:
        hint = f"Use one of {', '.join(OUTCOMES)}, or a cause such as environment.crash."
        raise HubError(422, "invalid", f"There is no outcome {outcome[:60]!r}.", hint)
    return trials.filter(conditions[outcome], episode__isnull=False)


def _cause_name(source: str, kind: str, provoked: bool) -> str:
    return f"{source}.{kind}.provoked" if provoked else f"{source}.{kind}"
