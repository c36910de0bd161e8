"""How many episodes quarantine leaves out, by reason."""

from collections import Counter
from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import Count

from episodes.finding import search
from episodes.finding.selections import NEWEST, Match, Position, Selection
from episodes.models import Episode, EpisodeQuerySet, Quarantine, why_quarantined

FOUND_AT_ONCE = 2000

LeftOut = dict[str, int]
NONE: LeftOut = dict.fromkeys(Quarantine.values, 0)


def of_reasons(reasons: Iterable[str | None]) -> LeftOut:
    return _every_reason(Counter(reasons))


def of_matches(matches: Sequence[Match]) -> LeftOut:
    return _of_episodes(Episode.objects.filter(id__in=[UUID(bytes=each.id) for each in matches]))


def of_selection(selection: Selection) -> LeftOut:
    if not selection.text:
        return _of_episodes(selection.episodes)
    total = Counter[str | None]()
    after: Position | None = NEWEST
    while after:  # Only a search can tell which have the text.
        matches, after = search.newest(selection, FOUND_AT_ONCE, after)
        total.update(of_matches(matches))
    return _every_reason(total)


def _of_episodes(episodes: EpisodeQuerySet) -> LeftOut:
    by_reason = episodes.quarantined().values_list(why_quarantined())
    return _every_reason(Counter(dict(by_reason.annotate(Count("id")))))


def _every_reason(counted: Counter[str | None]) -> LeftOut:
    return {reason: counted[reason] for reason in Quarantine.values}
