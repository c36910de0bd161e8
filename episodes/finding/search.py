"""Ask the index, ask the tables for what it lacks, and join their answers."""

from episodes.finding import index, suspects, tables
from episodes.finding.selections import NEWEST, Found, Position, Selection
from episodes.models import Episode

# How long each of the two may look for a text, before it says how far it came.
SECONDS = 0.04


def newest(selection: Selection, limit: int, after: Position = NEWEST) -> Found:
    if selection.group:  # The index knows nothing of groups, and one is small.
        members = selection.among(Episode.objects.filter(group=selection.group))
        return tables.newest(members, selection.text, after, limit, 2 * SECONDS)
    if selection.quarantined:
        return _in_quarantine(selection, limit, after)
    with index.snapshot() as snapshot:
        if snapshot is None:
            return tables.newest(selection.episodes, selection.text, after, limit, 2 * SECONDS)
        recent = tables.newest(
            selection.among(snapshot.lacking), selection.text, after, limit, SECONDS
        )
        indexed = snapshot.newest(selection, after, limit, SECONDS)
    # A sweep may have moved an episode in between, and then the index has the later word.
    return _joined([recent, indexed], limit)


def _in_quarantine(selection: Selection, limit: int, after: Position) -> Found:
    reasons = [suspects.quarantined(selection, why) for why in selection.quarantined]
    seconds = 2 * SECONDS / len(reasons)
    return _joined(
        [tables.newest(each, selection.text, after, limit, seconds) for each in reasons], limit
    )


def _joined(parts: list[Found], limit: int) -> Found:
    """Only as far down as all have looked. Where two have an episode, the later one counts."""
    reached = max((found.reached for found in parts if found.reached), default=None)
    by_id = {match.id: match for found in parts for match in found.matches}
    matches = sorted(by_id.values(), reverse=True)
    sure = [match for match in matches if reached is None or match[:2] >= reached]
    return Found.at_most(limit, sure, reached)
