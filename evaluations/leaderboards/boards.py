"""A benchmark's leaderboard, as one caller may see it."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Annotated

from django.db.models import Count, Exists, Max, OuterRef, QuerySet
from msgspec import Meta, structs

from accounts.models import Actor
from environments.models import Release
from evaluations import benchmarks, reading, results, statistics
from evaluations.models import Benchmark, Evaluation, Trial
from evaluations.results import Result, Summary
from rollyard import HubError

Status = Evaluation.Status

# A score that leaves out more than this share of its episodes is marked.
DOUBTFUL_ABOVE = 0.05


class ModelStanding(Summary):
    # None for a model that has no score.
    rank: int | None
    tied_with: list[str]
    doubtful: bool
    model: str
    served_as: str
    retired: bool
    # It stands for a training run's weights, which nobody has registered.
    from_training: bool
    # Some or all of its episodes were played through a recording.
    record: bool
    warnings: list[str]
    evaluation: uuid.UUID
    private: bool
    ended_at: Annotated[datetime, Meta(tz=True)] | None
    # Its evaluations on this benchmark, in any status.
    runs: int
    false_starts: int
    # Episodes that were cut off, and played again.
    retried: int


class Board:
    def __init__(self, actor: Actor, benchmark: Benchmark) -> None:
        self.benchmark, self._viewer = benchmark, actor.get_username()
        visible = benchmark.evaluations.visible_to(actor).select_related("model__owner")
        self.evaluations = list(visible.order_by("created_at"))
        self.by_model: dict[str, list[Evaluation]] = {}
        for each in self.evaluations:
            self.by_model.setdefault(str(each.model), []).append(each)

    @cached_property
    def results(self) -> dict[str, Result]:
        """Each model's first. Were it the best or the last, trying again would pay."""
        eligible = {name: done for name, own in self.by_model.items() if (done := _eligible(own))}
        firsts = results.of(self.benchmark, [done[0] for done in eligible.values()])
        return {
            name: self._soundest(first, done[1:])
            for (name, done), first in zip(eligible.items(), firsts, strict=True)
        }

    @cached_property
    def counted(self) -> dict[str, Evaluation]:
        return {name: result.evaluation for name, result in self.results.items()}

    @cached_property
    def standings(self) -> list[ModelStanding]:
        scored = {name: each for name, each in self.results.items() if each.scores}
        places = ranked(
            {name: (each.summary.score or 0.0, each.scores) for name, each in scored.items()}
        )
        rows = [self._standing(name, *places.get(name, (None, []))) for name in self.results]
        return sorted(rows, key=lambda row: order(row.rank, row.doubtful, row.score, row.model))

    @property
    def unranked(self) -> list[Evaluation]:
        """Each model's last evaluation, where that is not complete."""
        return [own[-1] for own in self.by_model.values() if own[-1].status != Status.COMPLETE]

    def full_name(self, text: str) -> str:
        """A bare name is the viewer's own model, or else the only one so named here."""
        if (own := f"{self._viewer}/{text}") in self.by_model:
            return own
        alike = sorted(name for name in self.results if name.partition("/")[2] == text)
        if len(alike) > 1:
            detail = f"Several models on this benchmark are named {text!r}."
            raise HubError(404, "unknown_evaluation", detail, f"Give one of {', '.join(alike)}.")
        return alike[0] if alike else text

    def result_of(self, name: str) -> Result:
        if (model := self.full_name(name)) not in self.results:
            detail = f"There is no complete evaluation of {model[:100]!r} on this benchmark."
            hint = "Give owner/name of a model on its leaderboard."
            raise HubError(404, "unknown_evaluation", detail, hint)
        return self.results[model]

    def false_starts(self, model: str) -> int:
        """Its others that were under way before it ended. Their scores were there to be read."""
        counted = self.counted[model]
        alike = counted.served_as, counted.private
        rivals = (each for each in self.by_model[model] if (each.served_as, each.private) == alike)
        begun = {each.id for each in rivals if each.created_at < _ended(counted)}
        return len((begun - {counted.id}) & self._played)

    def _soundest(self, first: Result, later: list[Evaluation]) -> Result:
        """One that faults spoilt gives way, so that a judge's outage is not there for ever."""
        if not (later and is_doubtful(first)):
            return first
        tried = [first, *results.of(self.benchmark, later)]
        return min(tried, key=lambda each: each.left_out if is_doubtful(each) else 0)

    @cached_property
    def _played(self) -> set[uuid.UUID]:
        ended = Trial.objects.filter(evaluation=OuterRef("id"), episode__isnull=False)
        return set(self.benchmark.evaluations.filter(Exists(ended)).values_list("id", flat=True))

    def _standing(self, model: str, rank: int | None, tied_with: list[str]) -> ModelStanding:
        evaluation, summary = self.counted[model], self.results[model].summary
        return ModelStanding(
            **structs.asdict(summary),
            rank=rank,
            tied_with=tied_with,
            doubtful=is_doubtful(self.results[model]),
            model=model,
            served_as=evaluation.served_as,
            retired=evaluation.model.retired_at is not None,
            from_training=evaluation.model.in_training,
            record=evaluation.record,
            warnings=reading.warnings(evaluation),
            evaluation=evaluation.id,
            private=evaluation.private,
            ended_at=evaluation.ended_at,
            runs=len(self.by_model[model]),
            false_starts=self.false_starts(model),
            retried=evaluation.retried,
        )


def ranked(
    models: Mapping[str, tuple[float, statistics.ByTask]],
) -> dict[str, tuple[int | None, list[str]]]:
    """From each model's score and its tasks' scores, to its rank and those it is tied with."""
    if not models:
        return {}
    names = sorted(models, key=lambda name: -models[name][0])
    places = statistics.places([models[n][0] for n in names], [models[n][1] for n in names])
    return {
        name: (place.rank, [names[other] for other in place.tied_with])
        for name, place in zip(names, places, strict=True)
    }


def order(rank: int | None, doubtful: bool, score: float | None, model: str) -> tuple[object, ...]:
    return rank is None, rank or 0, doubtful, -(score or 0), model


def is_doubtful(result: Result) -> bool:
    return result.left_out > DOUBTFUL_ABOVE * result.tally.episodes


def complete(actor: Actor) -> QuerySet[Evaluation]:
    return Evaluation.objects.visible_to(actor).filter(status=Status.COMPLETE)


def choices(actor: Actor, release: Release) -> list[tuple[Benchmark, int]]:
    """Those worth offering, with how many models stand on each. The first is the one to open."""
    evaluated = Evaluation.objects.visible_to(actor).filter(benchmark__release=release)
    begun = set(evaluated.values_list("benchmark", flat=True).distinct())
    done = complete(actor).filter(benchmark__release=release).values_list("benchmark")
    counts = dict(done.annotate(models=Count("model", distinct=True)))
    offered = [
        (each, counts.get(each.id, 0))
        for each in benchmarks.of_release(actor, release)
        if each.is_default or each.name or each.id in begun
    ]
    return sorted(offered, key=lambda pair: (not pair[1], not pair[0].is_default, -pair[1]))


def choose(
    actor: Actor, release: Release, offered: list[tuple[Benchmark, int]], id: str, split: str
) -> Benchmark | None:
    if id:
        named = benchmarks.find(actor, id)
        if named.release.environment_id != release.environment_id:
            detail = f"That benchmark is of {named.release}, not of {release.environment}."
            raise HubError(404, "unknown_benchmark", detail, "Leave `benchmark` out.")
        return named
    found = next((each for each, _ in offered if split in ("", each.definition.split)), None)
    if split and not found:
        return benchmarks.choose(release, benchmarks.Choices(split=split))
    return found


def recently_evaluated(actor: Actor, text: str = "") -> QuerySet[Evaluation, dict[str, object]]:
    """For each benchmark with a result: its id, how many models, and when the last one ended."""
    owner, slash, name = text.lower().rpartition("/")
    found = complete(actor).filter(benchmark__release__environment__name__contains=name)
    if slash:
        found = found.filter(benchmark__release__environment__owner__name=owner)
    grouped = found.values("benchmark")
    counted = grouped.annotate(models=Count("model", distinct=True), last=Max("ended_at"))
    return counted.order_by("-last", "benchmark")


def with_releases(ids: Sequence[object]) -> dict[str, Benchmark]:
    rows = Benchmark.objects.select_related("release__environment__owner")
    return rows.defer("release__readme").in_bulk(ids)


def _eligible(own: list[Evaluation]) -> list[Evaluation]:
    """The complete ones of what the name now serves, in the order in which they ended.

    Private ones count only where none is public, so that their owner sees what everyone does.
    """
    done = [each for each in own if each.status == Status.COMPLETE]
    current = [each for each in done if each.served_as == done[-1].served_as]
    return sorted([each for each in current if not each.private] or current, key=_ended)


def _ended(evaluation: Evaluation) -> datetime:
    return evaluation.ended_at or evaluation.created_at
