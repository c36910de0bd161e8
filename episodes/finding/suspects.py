"""The episodes that may be in quarantine, without passing all the others.

Flags change, so the index knows nothing of them. The tables' own indexes lead to these few.
"""

from dataclasses import replace

from environments.models import TaskFlag
from episodes.finding.selections import Selection
from episodes.models import PLAYED, Episode, EpisodeFlag, EpisodeQuerySet, Quarantine, Status


def quarantined(selection: Selection, why: str) -> EpisodeQuerySet:
    """Those of a selection that are there for this reason, whatever their text."""
    narrowed = replace(selection, quarantined=[why])
    if why == Quarantine.FAILED:
        return narrowed.episodes.filter(status=Status.FAILED)
    if why == Quarantine.FLAGGED:
        return narrowed.among(Episode.objects.filter(id__in=EpisodeFlag.objects.values("episode")))
    return narrowed.among(_like_flagged_tasks(selection))


def _like_flagged_tasks(selection: Selection) -> EpisodeQuerySet:
    flags = TaskFlag.objects.all()
    if "environment" in selection.facets:
        flags = flags.filter(release__environment__in=selection.facets["environment"])
    place = {f"{name}__in": flags.values(name) for name in ("release", "split", "index")}
    played = Episode.objects.filter(PLAYED, **place).values("id")
    running = Episode.objects.filter(status=Status.RUNNING).values("id")
    return Episode.objects.filter(id__in=played.union(running, all=True))
