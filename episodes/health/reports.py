"""A release's health, as the API and its page give it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime, timedelta
from typing import Annotated, Literal, Self, TypeVar
from uuid import UUID

from django.db.models import Exists, OuterRef
from msgspec import Meta, Struct

from accounts.models import Actor
from environments.models import Release
from episodes.health import counting, evidence, marking, rule, sampling, signs
from episodes.health.marking import Checkup
from episodes.health.rates import Rate
from episodes.health.sightings import OWN_SOURCES
from episodes.health.signs import Sign
from episodes.models import Episode, HourlyCount, SpotCheck

Key = TypeVar("Key", bound=Hashable)
Moment = Annotated[datetime, Meta(tz=True)]
Interval = tuple[float, float]
Status = Literal["healthy", "unhealthy", "unknown"]

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MOST_PERIODS, MOST_DIFFERING = 60, 20


class FaultRate(Struct):
    """With Wilson's 95% interval. Both are null where there is nothing to divide by."""

    rate: float | None
    interval: Interval | None

    @classmethod
    def of(cls, faults: float, total: float) -> Self:
        rate = Rate(faults, total)
        return cls(rate.value, rate.interval) if total else cls(None, None)


class CauseRate(Struct):
    source: str
    kind: str
    counted: Annotated[bool, Meta(description="Whether it is held against the release.")]
    faults: int
    per_episode: FaultRate
    per_step: FaultRate


class HealthFigures(Struct):
    episodes: Annotated[int, Meta(description="Those that have ended, and are not custom.")]
    steps: int
    faults: Annotated[int, Meta(description="Of the environment or its verifier.")]
    per_episode: FaultRate
    per_step: FaultRate
    causes: list[CauseRate]


class HealthPeriod(HealthFigures):
    """Of the episodes that began in it."""

    since: Moment
    until: Moment


class HealthEvidence(Struct):
    """The recent episodes that decide the status, with repeats of a task weighed down."""

    episodes: float
    faults: float
    per_episode: FaultRate
    set_aside: Annotated[int, Meta(description="Faults of one caller that no other confirms.")]
    fewest_episodes: int
    window_days: int
    cleared_at: Moment | None


class UnrepeatedReward(Struct):
    episode: UUID
    reward: float | None
    replayed_reward: float | None


class SpotChecks(Struct):
    replayed: int
    differing: int
    episodes: Annotated[list[UnrepeatedReward], Meta(description="The newest that you may see.")]
    skipped: Annotated[str | None, Meta(description="Why none is replayed.")]


class ReleaseHealth(HealthFigures):
    environment: str
    version: str
    status: Status
    reason: str | None
    unhealthy_since: Moment | None
    threshold: float
    evidence: HealthEvidence
    custom_episodes: Annotated[int, Meta(description="Left out of every figure.")]
    history: list[HealthPeriod]
    replays: SpotChecks
    has_success_signal: bool
    warnings: list[Sign]
    page: str


def report(actor: Actor, release: Release) -> ReleaseHealth:
    checkup = marking.review(release)
    counts = counting.counts(release, checkup.newest)
    plain = [count for count in counts if not count.custom]
    return ReleaseHealth(
        *_figures(plain),
        environment=str(release.environment),
        version=release.version,
        status=_status(release, checkup),
        reason=release.unhealthy_reason or None,
        unhealthy_since=release.unhealthy_since,
        threshold=checkup.threshold,
        evidence=_evidence(checkup),
        custom_episodes=_episodes(counts) - _episodes(plain),
        history=_history(plain),
        replays=_replays(actor, release),
        has_success_signal=signs.has_success_signal(release, checkup.newest),
        warnings=checkup.signs,
        page=marking.page(release),
    )


def _status(release: Release, checkup: Checkup) -> Status:
    if release.unhealthy_since:
        return "unhealthy"
    return "healthy" if checkup.assessment.rate.of >= rule.FEWEST_EPISODES else "unknown"


def _evidence(checkup: Checkup) -> HealthEvidence:
    rate = checkup.assessment.rate
    return HealthEvidence(
        episodes=rate.of,
        faults=rate.faults,
        per_episode=FaultRate.of(*rate),
        set_aside=checkup.assessment.set_aside,
        fewest_episodes=rule.FEWEST_EPISODES,
        window_days=evidence.WINDOW.days,
        cleared_at=checkup.cleared_at,
    )


def _figures(
    counts: list[HourlyCount],
) -> tuple[int, int, int, FaultRate, FaultRate, list[CauseRate]]:
    episodes, steps = _episodes(counts), sum(count.steps for count in counts)

    def rates(faults: int) -> tuple[int, FaultRate, FaultRate]:
        return faults, FaultRate.of(faults, episodes), FaultRate.of(faults, steps)

    failed = _grouped((each for each in counts if each.kind), lambda each: (each.source, each.kind))
    causes = [
        CauseRate(source, kind, source in OWN_SOURCES, *rates(_episodes(some)))
        for (source, kind), some in failed.items()
    ]
    causes.sort(key=lambda cause: (not cause.counted, -cause.faults, cause.source, cause.kind))
    return episodes, steps, *rates(sum(cause.faults for cause in causes if cause.counted)), causes


def _history(counts: list[HourlyCount]) -> list[HealthPeriod]:
    """The latest periods that had episodes: hours, or days once the hours are too many."""
    periods, length = _grouped(counts, lambda each: each.hour), HOUR
    if len(periods) > MOST_PERIODS:
        periods, length = _grouped(counts, lambda each: each.hour.replace(hour=0)), DAY
    return [
        HealthPeriod(*_figures(periods[start]), start, start + length)
        for start in sorted(periods)[-MOST_PERIODS:]
    ]


def _replays(actor: Actor, release: Release) -> SpotChecks:
    checks = SpotCheck.objects.filter(release=release).exclude(repeats=None)
    differing = checks.filter(repeats=False)
    visible = differing.filter(Exists(Episode.objects.visible_to(actor).filter(id=OuterRef("pk"))))
    rows = visible.order_by("-created_at").values_list("episode", "reward", "replayed_reward")
    shown = [UnrepeatedReward(*row) for row in rows[:MOST_DIFFERING]]
    return SpotChecks(checks.count(), differing.count(), shown, sampling.objection(release))


def _episodes(counts: list[HourlyCount]) -> int:
    return sum(count.episodes for count in counts)


def _grouped(
    counts: Iterable[HourlyCount], key: Callable[[HourlyCount], Key]
) -> dict[Key, list[HourlyCount]]:
    groups = defaultdict(list)
    for count in counts:
        groups[key(count)].append(count)
    return groups
