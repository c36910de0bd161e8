"""A task's rubrics at a version are those that its last change up to then left."""

from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Max, QuerySet

from accounts.models import Actor
from environments.models import Release
from episodes.models import Episode, RubricChange
from episodes.rewards.evolving import Criterion, Evolution, evolve
from rollyard import HubError


def current_version(release: Release) -> int:
    return _newest(release.id)


def version_at(release: Release, moment: datetime) -> int:
    return _newest(release.id, created_at__lte=moment)


def terms(record: Episode) -> tuple[int, bool]:
    """The version that grades this episode, and whether its group may make the next.

    Whoever evolves rubrics changes everyone's rewards. A trainer's token need only play, so the
    player's role decides, and not the token's scopes.
    """
    if (pinned := record.config.get("rubric_version")) is not None:
        return pinned, False
    return _newest(record.release_id), record.release.environment.is_writable_by(record.player)


def history(actor: Actor, release: Release) -> QuerySet[RubricChange]:
    if not release.is_open_to(actor):
        detail = "Rubrics could give answers away, so only the environment's writers see them."
        raise HubError(403, "forbidden", detail, "Ask its owner for the writer's role.")
    return RubricChange.objects.filter(release=release)


def active(record: Episode, part: str, version: int) -> list[Criterion]:
    changes = RubricChange.objects.filter(**_task(record), part=part, version__lte=version)
    last = changes.order_by("-version").first()
    standings = last.standings if last else []
    return [Criterion(s.text, s.weight, s.spread) for s in standings if s.state == "active"]


def store(record: Episode, shown: Evolution) -> None:
    """For a member of the group, within the transaction that stores the group's scores."""
    assert record.group
    # Versions are committed in their order, so a pinned one never gains a change.
    Release.objects.select_for_update(no_key=True).values("id").get(id=record.release_id)
    version = _newest(record.release_id)
    standings = evolve(active(record, shown.part, version), shown)
    if any(each.new or each.state == "retired" for each in standings):
        RubricChange.objects.create(
            **_task(record),
            part=shown.part,
            version=version + 1,
            group=record.group,
            rubrics=msgspec.to_builtins(standings),
            reasoning=shown.reasoning.replace("\0", "\N{REPLACEMENT CHARACTER}"),
        )


def _newest(release_id: UUID, **conditions: object) -> int:
    changes = RubricChange.objects.filter(release=release_id, **conditions)
    return int(changes.aggregate(newest=Max("version", default=0))["newest"])


def _task(record: Episode) -> dict[str, Any]:
    return {name: getattr(record, name) for name in ("release_id", "variant", "split", "index")}
