"""Ask the index, ask the tables for what it lacks, and join their answers."""

from episodes.finding import index, tables
from episodes.finding.selections import NEWEST, Found, Position, Selection
from episodes.models import Episode, EpisodeFlag, EpisodeQuerySet, Quarantine

# How long each of the two may look for a text, before it says how far it came.
SECONDS = 0.04


def newest(selection: Selection, limit: int, after: Position = NEWEST) -> Found:
    if (unindexed := _unindexed(selection)) is not None:
        return tables.newest(unindexed, selection.text, after, limit, 2 * SECONDS)
    with index.snapshot() as snapshot:
        if snapshot is None:
            return tables.newest(selection.episodes, selection.text, after, limit, 2 * SECONDS)
        recent = tables.newest(
            selection.among(snapshot.lacking), selection.text, after, limit, SECONDS
        )
        indexed = snapshot.newest(selection, after, limit, SECONDS)
    return _joined(indexed, recent, limit)


def _unindexed(selection: Selection) -> EpisodeQuerySet | None:
    """The index knows nothing of groups or flags. A group and the flagged are few."""
    if selection.group:
        return selection.among(Episode.objects.filter(group=selection.group))
    if list(selection.quarantined) == [Quarantine.FLAGGED]:
        return selection.among(Episode.objects.filter(id__in=EpisodeFlag.objects.values("episode")))
    return selection.episodes if selection.quarantined else None


def _joined(indexed: Found, recent: Found, limit: int) -> Found:
    """Only as far down as both have looked."""
    reached = max((found.reached for found in (indexed, recent) if found.reached), default=None)
    # A sweep may have moved an episode in between, and then the index has the later word.
    by_id = {match.id: match for match in recent.matches + indexed.matches}
    matches = sorted(by_id.values(), reverse=True)
    sure = [match for match in matches if reached is None or match[:2] >= reached]
    return Found.at_most(limit, sure, reached)
