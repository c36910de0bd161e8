"""How many episodes quarantine leaves out, by reason."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Count

from episodes.finding import search, suspects
from episodes.finding.selections import NEWEST, Match, Position, Selection
from episodes.models import Episode, Quarantine, why_quarantined

FOUND_AT_ONCE = 2000

LeftOut = dict[str, int]
NONE: LeftOut = dict.fromkeys(Quarantine.values, 0)


def of_reasons(reasons: Iterable[str | None]) -> LeftOut:
    return _every_reason(Counter(reasons))


def of_matches(matches: Sequence[Match]) -> LeftOut:
    episodes = Episode.objects.filter(id__in=[UUID(bytes=each.id) for each in matches])
    by_reason = episodes.quarantined().values_list(why_quarantined())
    return _every_reason(Counter(dict(by_reason.annotate(Count("id")))))


def of_selection(selection: Selection) -> LeftOut:
    return {why: _count(selection, why) for why in Quarantine.values}


def _count(selection: Selection, why: str) -> int:
    if not selection.text:
        return suspects.quarantined(selection, why).count()
    total, narrowed = 0, replace(selection, quarantined=[why])
    after: Position | None = NEWEST
    while after:  # Only a search can tell which have the text.
        matches, after = search.newest(narrowed, FOUND_AT_ONCE, after)
        total += len(matches)
    return total


def _every_reason(counted: Counter[str | None]) -> LeftOut:
    return {reason: counted[reason] for reason in Quarantine.values}
