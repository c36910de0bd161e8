"""Read every episode of a selection, a few at a time."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from uuid import UUID

from django.db.models import prefetch_related_objects

from accounts import access
from accounts.models import Actor, Role, Scope
from environments import lookup
from environments.lookup import Reference
from environments.models import Environment, Release
from episodes.exports import records
from episodes.finding import search
from episodes.finding.selections import NEWEST, Position, Selection
from episodes.models import OPEN, Episode, Status, Step
from episodes.quarantine import counts
from episodes.quarantine.counts import LeftOut
from episodes.shapes import Json
from episodes.showing import listing
from episodes.showing.scores import Sight
from episodes.showing.trajectories import length, recheck

FOUND_AT_ONCE, LOADED_AT_ONCE = 2000, 100
ROWS_AT_ONCE = 64


def downloadable(selection: Selection, *, held_out: bool) -> Selection:
    """Without what is held out or has not ended, unless that was asked for."""
    ended = [status for status in Status.values if status not in OPEN]
    facets = {"status": ended, **selection.facets}
    if held_out:
        require_writer(selection)
    else:
        facets["held_out"] = [False]
    return dataclasses.replace(selection, facets=facets, own_held_out=False)


def without_quarantined(selection: Selection) -> tuple[Selection, LeftOut]:
    """And how many that leaves out. A filter that asks for them in so many words gets them."""
    if selection.quarantined or selection.facets["status"] == [Status.FAILED]:
        return selection, counts.NONE
    return dataclasses.replace(selection, outside_quarantine=True), counts.of_selection(selection)


def summaries(selection: Selection) -> Iterator[Json | None]:
    """None says only that it is still looking."""
    for batch in _batches(selection):
        yield from map(records.summary, batch) if batch else [None]


def trajectories(selection: Selection) -> Iterator[Json | None]:
    """None says only that it is still looking."""
    find_release = functools.lru_cache(32)(functools.partial(_release, selection.actor))
    for batch in _batches(selection):
        yield from _records(batch, find_release) if batch else [None]


def require_known(actor: Actor, filters: dict[str, str]) -> None:
    """A slip of the keyboard should not look like an environment that nobody has played."""
    reference = Reference.parse(filters["environment"])
    if reference.owner:
        lookup.find_release(
            actor, reference._replace(version=reference.version or filters["version"])
        )


def require_writer(selection: Selection) -> None:
    access.require_scope(selection.actor, Scope.WRITE)
    named = Environment.objects.filter(id__in=selection.facets.get("environment", []))
    for environment in named.select_related("owner"):
        access.require_role(selection.actor, environment.owner, Role.WRITER)


def _batches(selection: Selection) -> Iterator[list[Episode]]:
    after: Position | None = NEWEST
    while after:
        matches, after = search.newest(selection, FOUND_AT_ONCE, after)
        for start in range(0, len(matches) or 1, LOADED_AT_ONCE):
            yield listing.load(selection, matches[start : start + LOADED_AT_ONCE])


def _release(actor: Actor, id: UUID) -> tuple[Release, Sight]:
    release = Release.objects.select_related("environment__owner").defer("readme").get(id=id)
    return release, Sight.of(actor, release)


def _records(
    batch: list[Episode], find_release: Callable[[UUID], tuple[Release, Sight]]
) -> Iterator[Json]:
    for few in _by_size(batch):
        prefetch_related_objects(few, "opening", "scores")
        steps: dict[UUID, list[Step]] = {episode.id: [] for episode in few}
        for step in Step.objects.filter(episode__in=few).order_by("episode", "seq"):
            steps[step.episode_id].append(step)
        for episode in few:
            episode.release, sight = find_release(episode.release_id)
            if not (episode.expired_at or _is_whole(episode, steps[episode.id])):
                recheck(episode)
            yield records.assemble(episode, steps[episode.id], sight)


def _is_whole(episode: Episode, steps: list[Step]) -> bool:
    return hasattr(episode, "opening") and len(steps) >= length(episode)


def _by_size(batch: list[Episode]) -> Iterator[list[Episode]]:
    """Short episodes share their queries. Each leaves the batch, so that its memory is freed."""
    few: list[Episode] = []
    rows = 0
    while batch:
        few.append(batch.pop(0))
        rows += 1 + getattr(few[-1], "steps_so_far", 0)
        if rows >= ROWS_AT_ONCE or not batch:
            yield few
            few, rows = [], 0
