"""Pages of episodes, newest first. A page starts after an episode, so none needs a count."""

from typing import NamedTuple
from uuid import UUID

from episodes.models import Episode, EpisodeQuerySet

PAGE_SIZE = 50


class Page(NamedTuple):
    episodes: list[Episode]
    next_after: UUID | None


def newest(episodes: EpisodeQuerySet, after: Episode | None = None, size: int = PAGE_SIZE) -> Page:
    if after:
        episodes = episodes.filter(created_at__lte=after.created_at)
        episodes = episodes.exclude(created_at=after.created_at, id__gte=after.id)
    ordered = episodes.for_display().defer("fault_traceback").order_by("-created_at", "-id")
    found = list(ordered[: size + 1])
    return Page(found[:size], found[size - 1].id if len(found) > size else None)
