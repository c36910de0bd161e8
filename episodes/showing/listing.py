"""Pages of episodes, newest first. A page starts after a position, so none needs a count."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from django.db.models import Prefetch, prefetch_related_objects

from environments.models import Release
from episodes.finding import search
from episodes.finding.selections import NEWEST, Found, Match, Position, Selection
from episodes.models import Episode, steps_stored

PAGE_SIZE = 50


class Page(NamedTuple):
    episodes: list[Episode]
    next: Position | None = None
    # A search for text ran out of time at `next`, before it could fill the page.
    is_partial: bool = False

    @property
    def cursor(self) -> str:
        return str(self.next or "")


def page(selection: Selection, after: Position = NEWEST, size: int = PAGE_SIZE) -> Page:
    return first_page(selection, search.newest(selection, size + 1, after), size)


def first_page(selection: Selection, found: Found, size: int = PAGE_SIZE) -> Page:
    episodes = load(selection, found.matches[:size])
    if len(found.matches) > size:
        return Page(episodes, found.matches[size - 1].position)
    return Page(episodes, found.reached, is_partial=found.reached is not None)


def load(selection: Selection, matches: Sequence[Match]) -> list[Episode]:
    """Through the selection again, so that the tables have the last word on who sees what."""
    ids = [UUID(bytes=match.id) for match in matches]
    allowed = selection.among(Episode.objects.filter(id__in=ids)).with_quarantine()
    allowed = allowed.annotate(steps_so_far=steps_stored())
    episodes: list[Episode] = sorted(allowed, key=attrgetter("created_at", "id"), reverse=True)
    releases = Release.objects.select_related("environment__owner").defer("readme", "variants_data")
    prefetch_related_objects(episodes, "player", "world", Prefetch("release", releases))
    return episodes
