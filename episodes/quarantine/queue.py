"""What to review next. Successes are offered as often as failures, since a hack looks like one."""

import hashlib
import itertools
from collections.abc import Collection
from uuid import UUID

from django.db.models import Case, Q, Value, When

from accounts.models import User
from environments.models import Release
from episodes.models import OPEN, Episode, EpisodeQuerySet, Status

# How many of the newest unreviewed episodes the queue draws from.
POOL = 2000
OUTCOMES = ("success", "no_success", "fault")


def outcome(prefix: str = "") -> Case:
    """Where nothing tells of success, a reward above zero stands for it."""

    def has(**values: object) -> Q:
        return Q(**{prefix + name: value for name, value in values.items()})

    return Case(
        When(has(status=Status.FAILED), then=Value("fault")),
        When(has(success=True) | has(success=None, reward__gt=0), then=Value("success")),
        default=Value("no_success"),
    )


def waiting(release: Release) -> EpisodeQuerySet:
    kept = Episode.objects.without_audits().filter(release=release, expired_at=None)
    return kept.exclude(status__in=OPEN).filter(review=None)


def upcoming(user: User, release: Release, limit: int, skipped: Collection[str] = ()) -> list[UUID]:
    """One of each outcome in turn. `skipped` has the ends of ids, as pages show them."""
    newest = waiting(release).order_by("-created_at", "-id").values_list("id", outcome())[:POOL]
    piles: dict[str, list[UUID]] = {name: [] for name in OUTCOMES}
    for id, its_outcome in sorted(newest, key=lambda row: _lot(user, row[0])):
        if not id.hex.endswith(tuple(skipped)):
            piles[its_outcome].append(id)
    return _in_turns(list(piles.values()), release.reviews.count() + len(skipped))[:limit]


def _lot(user: User, id: UUID) -> bytes:
    """A shuffle that outlasts a reload, and differs for two who review at once."""
    return hashlib.sha256(b"%d %b" % (user.id, id.bytes)).digest()


def _in_turns(piles: list[list[UUID]], turn: int) -> list[UUID]:
    piles = [pile for pile in piles if pile]
    first = turn % len(piles) if piles else 0
    rounds = itertools.zip_longest(*piles[first:], *piles[:first])
    return [id for ids in rounds for id in ids if id]
