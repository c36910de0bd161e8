"""Give devices to a run, and take them back."""

import logging
from collections.abc import Mapping
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from accounts import quotas
from jobs import lifecycle
from jobs.models import Job
from nodes.equipment import Equipment
from training.runs.models import Hold, Placement, Run
from training.runs.queue import workers
from training.runs.queue.fairness import Workers

logger = logging.getLogger(__name__)

# A node kills its processes when its lease expires. This allows for that, and for its clock.
GRACE = timedelta(seconds=5)


def admit(run: Run, found: Workers, equipment: Mapping[str, Equipment]) -> bool:
    """All of it or nothing. Another scheduler may have been quicker, with the run or a device."""
    try:
        with transaction.atomic():
            run.owner.lock()
            if not (_may_start(run) and lifecycle.place(run.job, next(iter(found)))):
                return False
            holds = [
                hold
                for rank, (node, keys) in enumerate(found.items())
                for hold in _place(run, rank, node, equipment[node], set(keys))
            ]
            # In one order, or two schedulers could each wait for the other's device.
            Hold.objects.bulk_create(sorted(holds, key=str))
            Run.objects.filter(id=run.id).update(wait_reason="")
    except IntegrityError as error:
        logger.info("Another scheduler was quicker: %s", error)
        return False
    return True


@transaction.atomic
def free(placement: Placement) -> None:
    """Only once none of its processes can be left."""
    if Placement.objects.live().filter(id=placement.id).update(ended_at=timezone.now()):
        Hold.objects.filter(placement=placement).delete()


def reclaim(available: Mapping[str, Equipment]) -> None:
    """Take back what no worker will give back."""
    for placement in Placement.objects.live().select_related("job", "owner"):
        job = placement.job
        if job.attempt < placement.attempt:
            if job.status != Job.Status.QUEUED or job.placed_on not in available:
                _withdraw(placement)
        elif job.status != Job.Status.RUNNING:
            assert job.leased_until
            if job.leased_until + GRACE < timezone.now():
                free(placement)


def _may_start(run: Run) -> bool:
    live = Placement.objects.live()
    if live.filter(run=run).exists() or not Run.objects.filter(id=run.id, paused_by=None).exists():
        return False
    held = Hold.objects.filter(placement__owner=run.owner).count()
    quota = quotas.devices(run.owner)
    return quota is None or held + workers.needs(run)[1] * run.nodes <= quota


def _place(run: Run, rank: int, node: str, equipment: Equipment, keys: set[str]) -> list[Hold]:
    job = run.job
    if rank:
        job = lifecycle.submit(Run.JOB_KIND, run.created_by, run.owner, run.id, needs_place=True)
        lifecycle.place(job, node)
    kind, size = workers.needs(run)
    where = {"node": node, "address": equipment.address, "kind": kind, "size": size}
    who = {"owner": run.owner, "rank": rank, "job": job, "attempt": job.attempt + 1}
    placement = run.placements.create(**who, **where)
    given = [device for device in equipment.devices if device.key in keys]
    return [Hold(device=each.key, number=each.number, placement=placement) for each in given]


@transaction.atomic
def _withdraw(placement: Placement) -> None:
    """Unless its node claims it first."""
    placement.owner.lock()
    is_live = Placement.objects.live().filter(id=placement.id).exists()
    unclaimed = Job.objects.filter(id=placement.job_id, attempt__lt=placement.attempt)
    if is_live and unclaimed.update(placed_on=""):
        free(placement)
