"""Add ended episodes to the hourly counts and to their players' recent play, each exactly once."""

import time
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from environments.models import Release
from episodes.health import rule, sightings
from episodes.health.sightings import Sighting
from episodes.models import CountingMark, Episode, EpisodeQuerySet, HourlyCount, RecentPlay, Status

# An episode is stored a little after it ends. Readers add the last minute's themselves.
SETTLING = timedelta(minutes=1)
# Each of these keeps a write short.
AT_ONCE, LONGEST_SPAN = 1000, timedelta(days=1)
# SQLite's writers poll for its lock, so the journal only gets it during a rest.
REST_SECONDS = 0.01
BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)


class Cell(NamedTuple):
    release_id: UUID
    hour: datetime
    custom: bool
    source: str
    kind: str


def mark() -> CountingMark:
    return CountingMark.objects.first() or CountingMark(id=1, ended_by=BEGINNING)


def catch_up(seconds: float) -> set[UUID]:
    """Begin nothing new after this long. Returns the releases that have new episodes."""
    deadline, changed = time.monotonic() + seconds, set()
    while releases := _count_some():
        changed |= releases
        if time.monotonic() > deadline:
            break
        time.sleep(REST_SECONDS)
    unsettled = sightings.ended(_ended_after(timezone.now() - SETTLING))
    return changed | set(unsettled.values_list("release", flat=True).distinct())


def counts(release: Release, newest: list[Sighting]) -> list[HourlyCount]:
    """Those that are stored, and more for what they lack of the newest episodes."""
    while True:
        before = mark()
        stored = list(HourlyCount.objects.filter(release=release))
        if mark().turn == before.turn:
            break
    awaited = set(before.awaited)
    lacking = (each for each in newest if each.ended_at > before.ended_by or each.id.hex in awaited)
    return stored + list(_summed(each for each in lacking if each.is_graded).values())


def _count_some() -> set[UUID]:
    now = mark()
    fresh = _next_batch(now.ended_by)
    decided = Episode.objects.filter(id__in=now.awaited).exclude(status=Status.GRADING)
    if not (batch := sightings.read(decided, AT_ONCE) + fresh):
        return set()
    graded = [each for each in batch if each.is_graded]
    awaited = {*now.awaited, *(each.id.hex for each in fresh)} - {each.id.hex for each in graded}
    moved = {"awaited": sorted(awaited), "ended_by": fresh[-1].ended_at if fresh else now.ended_by}
    hours, plays = _hours_with(graded), _plays_with([each for each in graded if not each.custom])
    with transaction.atomic():
        CountingMark.objects.get_or_create(id=now.id, defaults={"ended_by": BEGINNING})
        if not CountingMark.objects.filter(turn=now.turn).update(turn=now.turn + 1, **moved):
            return set()
        _store(hours, plays)
    return {each.release_id for each in batch}


def _next_batch(after: datetime) -> list[Sighting]:
    """It never parts episodes that ended at the same moment."""
    due = _ended_after(after).filter(ended_at__lte=timezone.now() - SETTLING).order_by("ended_at")
    if not (ends := list(sightings.ended(due).values_list("ended_at", flat=True)[:AT_ONCE])):
        return []
    assert ends[0] and ends[-1]
    last = min(ends[-1], ends[0] + LONGEST_SPAN)
    # With one upper bound, since SQLite would scan the index up to whichever came first.
    return sightings.read(_ended_after(after).filter(ended_at__lte=last).order_by("ended_at"))


def _ended_after(moment: datetime) -> EpisodeQuerySet:
    """In the terms of the index `episodes_to_expire`."""
    return Episode.objects.filter(expired_at=None, cleared_at=None, ended_at__gt=moment)


def _summed(episodes: Iterable[Sighting]) -> dict[Cell, HourlyCount]:
    sums: dict[Cell, HourlyCount] = {}
    for each in episodes:
        hour = each.created_at.replace(minute=0, second=0, microsecond=0)
        cell = Cell(each.release_id, hour, each.custom, each.fault_source, each.fault_kind)
        if cell not in sums:
            sums[cell] = HourlyCount(**cell._asdict(), episodes=0, steps=0)
        sums[cell].episodes += 1
        sums[cell].steps += each.steps
    return sums


def _hours_with(episodes: list[Sighting]) -> list[HourlyCount]:
    sums = _summed(episodes)
    releases, hours = {cell.release_id for cell in sums}, {cell.hour for cell in sums}
    for stored in HourlyCount.objects.filter(release__in=releases, hour__in=hours):
        if new := sums.get(Cell._make(getattr(stored, name) for name in Cell._fields)):
            new.episodes += stored.episodes
            new.steps += stored.steps
    return list(sums.values())


def _plays_with(episodes: list[Sighting]) -> list[RecentPlay]:
    played = defaultdict(list)
    for each in sightings.in_order(episodes):
        played[each.release_id, each.player_id].append(each)
    releases = Release.objects.only("variants_data").in_bulk({release for release, _ in played})
    plays = []
    for (release, player), new in played.items():
        who = {"release_id": release, "player_id": player}
        older = RecentPlay.objects.filter(**who).values_list("episodes", flat=True).first() or []
        entries = [[each.id.hex, each.task] for each in new] + older
        kept = rule.latest(entries, itemgetter(1), releases[release].task_count)
        plays.append(RecentPlay(**who, episodes=kept, played_at=max(e.ended_at for e in new)))
    return plays


def _store(hours: list[HourlyCount], plays: list[RecentPlay]) -> None:
    HourlyCount.objects.bulk_create(
        hours,
        update_conflicts=True,
        unique_fields=["release", "hour", "custom", "source", "kind"],
        update_fields=["episodes", "steps"],
    )
    RecentPlay.objects.bulk_create(
        plays,
        update_conflicts=True,
        unique_fields=["release", "player"],
        update_fields=["episodes", "played_at"],
    )
