"""Find episodes in the hub's own tables: right on any database, and slow to search for text."""

import time
from uuid import UUID

from episodes.finding import texts
from episodes.finding.selections import Found, Match, Position, microseconds
from episodes.models import EpisodeQuerySet

FIRST_BATCH, LARGEST_BATCH = 50, 400


def newest(
    episodes: EpisodeQuerySet, text: str, after: Position, limit: int, seconds: float
) -> Found:
    """A search for text stops once it has taken `seconds`."""
    if not text:
        return Found.at_most(limit, _following(episodes, after, limit))
    deadline, size = time.monotonic() + seconds, FIRST_BATCH
    matches: list[Match] = []
    while True:
        batch = _following(episodes, after, size)
        matches += _containing(batch, text)
        if len(batch) < size:
            return Found.at_most(limit, matches)
        after, size = batch[-1].position, min(2 * size, LARGEST_BATCH)
        if len(matches) >= limit or time.monotonic() > deadline:
            return Found.at_most(limit, matches, after)


def _following(episodes: EpisodeQuerySet, after: Position, limit: int) -> list[Match]:
    older = episodes.filter(created_at__lte=after.moment)
    older = older.exclude(created_at=after.moment, id__gte=UUID(bytes=after.id))
    ordered = older.order_by("-created_at", "-id")
    rows = ordered.values_list("created_at", "id", "status", "reward", "custom")[:limit]
    return [Match(microseconds(row[0]), row[1].bytes, *row[2:]) for row in rows]


def _containing(batch: list[Match], text: str) -> list[Match]:
    pieces = texts.of_episodes([UUID(bytes=match.id) for match in batch])
    having = {id.bytes for id, piece in pieces if text in piece}
    return [match for match in batch if match.id in having]
