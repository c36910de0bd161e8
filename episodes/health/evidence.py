"""Each caller's recent episodes of a release, in the terms of the rule."""

from collections import defaultdict
from datetime import datetime, timedelta
from itertools import islice
from operator import attrgetter
from uuid import UUID

from django.utils import timezone

from accounts.models import Role
from environments.models import Release
from episodes.health import precedents, rule, sightings
from episodes.health.rule import Caller, Outcome
from episodes.health.sightings import Sighting
from episodes.models import GRADED, Episode, RecentPlay, Recurrence, Status

WINDOW = timedelta(days=7)
# The players who played last are heard, until there are this many of either.
MOST_PLAYERS, MOST_EPISODES = 100, 3000


def callers(release: Release, newest: list[Sighting], cleared_at: datetime | None) -> list[Caller]:
    members = release.environment.owner.memberships.filter(role__gte=Role.WRITER)
    writers = set(members.values_list("user", flat=True))
    return [
        _caller(
            rule.latest(played, attrgetter("task"), release.task_count), cleared_at, id in writers
        )
        for id, played in _by_player(release, newest).items()
    ]


def _by_player(release: Release, newest: list[Sighting]) -> dict[int, list[Sighting]]:
    since = timezone.now() - WINDOW
    lacking = _remembered(release, since) - {each.id for each in newest}
    played = defaultdict(list)
    for each in sightings.in_order(newest + sightings.read(Episode.objects.filter(id__in=lacking))):
        if each.is_graded and not each.custom and each.ended_at >= since:
            played[each.player_id].append(each)
    return dict(islice(played.items(), MOST_PLAYERS))


def _remembered(release: Release, since: datetime) -> set[UUID]:
    plays = RecentPlay.objects.filter(release=release, played_at__gte=since).order_by("-played_at")
    ids: set[UUID] = set()
    for entries in plays.values_list("episodes", flat=True)[:MOST_PLAYERS]:
        if len(ids) < MOST_EPISODES:
            ids.update(UUID(id) for id, _ in entries)
    return ids


def _caller(played: list[Sighting], cleared_at: datetime | None, is_writer: bool) -> Caller:
    finished = sum(each.status == Status.FINISHED for each in played)
    played = [each for each in played if not cleared_at or each.created_at > cleared_at]
    if is_writer:
        return Caller([Outcome(each.task, each.is_fault) for each in played], finished, True)
    # Its replay has yet to say whether it follows from the actions.
    played = [each for each in played if each.fault_recurrence != Recurrence.PENDING]
    whole = [each for each in played if each.status in GRADED]
    faults = _faults([each for each in played if each.is_fault], whole)
    return Caller(faults + [Outcome(each.task) for each in played if not each.is_fault], finished)


def _faults(faults: list[Sighting], sound: list[Sighting]) -> list[Outcome]:
    rows = Episode.objects.filter(id__in=[each.id for each in faults])
    furnished = {
        id
        for id, config, world in rows.values_list("id", "config", "world")
        if world or config.get("secrets") or config.get("toolset")
    }
    acted = {each.id: each for each in faults if _follows_from_actions(each)}
    ordinary = precedents.harmless_elsewhere(acted.values(), sound) - furnished
    suspect = furnished | acted.keys()
    return [Outcome(each.task, True, each.id in suspect, each.id in ordinary) for each in faults]


def _follows_from_actions(fault: Sighting) -> bool:
    """One that did not recur was not in them, unless it is a matter of time."""
    is_chance = fault.fault_recurrence == Recurrence.ONCE and fault.fault_kind != "timeout"
    return fault.step_count > 0 and not is_chance
