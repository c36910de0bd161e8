"""The episodes that await a verdict: which are due, who grades them, and storing it once."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from episodes.models import Episode, GroupFault, Recurrence, Score, Status, Ungraded
from episodes.replaying import provocation
from episodes.rewards import rubrics
from episodes.rewards.evolving import Evolution
from episodes.shapes import Fault
from episodes.verifiers.base import Component, is_provocable
from nodes.models import Gateway

# What a verdict changes in an episode.
OUTCOME = (
    *("status", "reward", "success", "fault_source", "fault_kind"),
    *("fault_detail", "fault_traceback", "fault_recurrence"),
)


class Unit(NamedTuple):
    """What is graded at once: one episode, or those of a group."""

    id: UUID
    is_group: bool = False

    @property
    def rows(self) -> QuerySet[Ungraded]:
        if self.is_group:
            return Ungraded.objects.filter(group=self.id)
        return Ungraded.objects.filter(episode=self.id)


class Verdicts:
    """Collects what came of grading a unit."""

    def __init__(self, waiting: list[Ungraded]) -> None:
        self.waiting = waiting
        self.ended: list[Episode] = []
        self.scores: list[Score] = []
        self.evolutions: list[Evolution] = []
        self.group_fault: Fault | None = None
        self._endings = {row.episode_id: row.ending for row in waiting}

    def reward(self, record: Episode, reward: float | None, success: bool | None) -> None:
        record.status, record.reward, record.success = self._endings[record.id], reward, success
        self.ended.append(record)

    def fail(self, record: Episode, fault: Fault) -> None:
        record.fail(fault)
        record.fault_recurrence = Recurrence.RECURS if is_provocable(fault) else Recurrence.ONCE
        self.ended.append(record)

    def score(self, record: Episode, verifier: str, verdict: Component) -> None:
        self.scores.append(
            Score(
                episode=record,
                verifier=verifier,
                verifier_version=record.release.version,
                reward=verdict.reward,
                success=verdict.success,
                components=None if verifier == Score.OWN else msgspec.to_builtins([verdict]),
                created_at=timezone.now(),
            )
        )


def ready(unit: Unit) -> list[Ungraded]:
    """None while a member still runs."""
    return list(_due(unit.rows).select_related("episode").order_by("episode"))


def own_due(most: int) -> set[Unit]:
    """A hub's only gateway has them all, under whatever name they ended."""
    own = {"gateway": settings.GATEWAY_NAME} if settings.HAS_PEERS else {}
    return _units(_due(Ungraded.objects.filter(**own)).order_by("created_at")[:most])


def claim_orphans(standing: QuerySet[Gateway], most: int) -> None:
    """From gateways that have gone. Of several that try, one gets each."""
    orphaned = Ungraded.objects.exclude(gateway__in=standing.values("name"))
    orphaned = orphaned.exclude(gateway=settings.GATEWAY_NAME)
    for unit in _units(orphaned[:most]):
        (unit.rows & orphaned).update(gateway=settings.GATEWAY_NAME)


@transaction.atomic
def store(unit: Unit, verdicts: Verdicts) -> bool:
    """Whoever removes the rows stores the verdicts, so a second grading leaves no trace."""
    removed, _ = unit.rows.delete()
    if not removed:
        return False
    for record in verdicts.ended:
        Episode.objects.filter(id=record.id).update(**outcome(record))
    Score.objects.bulk_create(verdicts.scores)
    for evolution in verdicts.evolutions:
        rubrics.store(verdicts.waiting[0].episode, evolution)
    if fault := verdicts.group_fault:
        GroupFault.objects.create(group=unit.id, fault_data=msgspec.to_builtins(fault))
    if failed := [record.id for record in verdicts.ended if record.fault_kind]:
        provocation.settle(Episode.objects.filter(id__in=failed))
    return True


def outcome(record: Episode) -> dict[str, object]:
    return {name: getattr(record, name) for name in OUTCOME}


def _due(rows: QuerySet[Ungraded]) -> QuerySet[Ungraded]:
    running = Episode.objects.filter(group=OuterRef("group"), status=Status.RUNNING)
    return rows.filter(~Exists(running))


def _units(rows: Iterable[Ungraded]) -> set[Unit]:
    return {Unit(row.group or row.episode_id, bool(row.group)) for row in rows}
