"""Choose a rescoring's episodes, and hand them to a job."""

import uuid
from collections.abc import Iterable
from typing import TypeVar

import msgspec
from django.db import transaction
from django.db.models import Q

from accounts.models import User
from environments.models import Release
from environments.verifiers import Part
from episodes.models import (
    GRADED,
    Episode,
    EpisodeQuerySet,
    RescoredEpisode,
    Rescoring,
    Status,
)
from episodes.rescoring import plans
from episodes.shapes import Json
from episodes.verifiers import kinship
from jobs import lifecycle
from rollyard import HubError

Key = TypeVar("Key")

ROWS_A_WRITE = 200
MOST_POLICIES = 100
# The other filters are named for their columns.
LOOKUPS = {
    "player": "player__username",
    "episodes": "id__in",
    "evaluation": "trial__evaluation",
}


def start(
    user: User, release: Release, plan: Part, name: str, filters: Json, origin: Release | None
) -> Rescoring:
    """For one of the release's writers."""
    owner = release.environment.owner
    version = plans.version(plan, release, origin)
    if not _chosen(release, plan, filters).exists():
        raise _nothing_to_rescore(release, plan)
    with transaction.atomic():
        # Under one whole, the same work asked for twice waits, and then finds its scores made.
        job = lifecycle.submit(Rescoring.JOB_KIND, user, owner, uuid.uuid5(release.id, version))
        return Rescoring.objects.create(
            job=job,
            release=release,
            filters=filters,
            verifier=name,
            verifier_version=version,
            plan_data=msgspec.to_builtins(plan),
            origin=origin,
        )


def list_episodes(rescoring: Rescoring) -> None:
    """Any of its writes may be repeated."""
    chosen = _chosen(rescoring.release, rescoring.plan, rescoring.filters)
    chosen = chosen.filter(ended_at__lte=rescoring.created_at)
    for some in in_short_writes(chosen.order_by("created_at", "id").values_list("id", flat=True)):
        entries = (RescoredEpisode(rescoring=rescoring, episode_id=id) for id in some)
        RescoredEpisode.objects.bulk_create(entries, ignore_conflicts=True)
    rescoring.size, rescoring.warnings = rescoring.entries.count(), _warnings(rescoring, chosen)
    rescoring.save(update_fields=["size", "warnings"])


def in_short_writes(keys: Iterable[Key]) -> list[list[Key]]:
    found = list(keys)
    return [found[start : start + ROWS_A_WRITE] for start in range(0, len(found), ROWS_A_WRITE)]


def scorable(release: Release) -> EpisodeQuerySet:
    """One that was left during a call has a step without a result, and so is not whole."""
    whole = ~Q(status=Status.ABANDONED, reward=None)
    played = Episode.objects.without_audits()
    return played.filter(whole, release=release, status__in=GRADED, expired_at=None)


def _chosen(release: Release, plan: Part, filters: Json) -> EpisodeQuerySet:
    wanted = {LOOKUPS.get(name, name): value for name, value in filters.items()}
    found = scorable(release).filter(**wanted)
    return found.exclude(group=None) if plan.uses("pairwise") else found


def _nothing_to_rescore(release: Release, plan: Part) -> HubError:
    hint = "Failed, running and expired episodes are left out"
    hint += ", and for `pairwise` those of no group." if plan.uses("pairwise") else "."
    hint += " For another release's, give owner/name@version."
    return HubError(422, "no_episodes", f"No stored episode of {release} matches.", hint)


def _warnings(rescoring: Rescoring, chosen: EpisodeQuerySet) -> list[str]:
    if not rescoring.plan.judges:
        return []
    policies = chosen.exclude(model="").values_list("player", "model").distinct()
    played = (
        Episode(release=rescoring.release, player_id=player, model=model)
        for player, model in policies[:MOST_POLICIES]
    )
    found = ((each.model, kinship.of_episode(each, rescoring.plan)) for each in played)
    return sorted({f"{model}: {warning}" for model, warning in found if warning})
