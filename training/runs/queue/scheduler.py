"""One pass over the runs that have not ended. Any node may make one, and several at once."""

from collections.abc import Mapping

from django.db.models import Exists, OuterRef, Q

from accounts.models import Membership, Role
from episodes.health import pausing
from jobs import lifecycle
from jobs.models import Job
from nodes.equipment import Equipment, Kind
from training.runs.models import Placement, Run
from training.runs.models.runs import RunQuerySet
from training.runs.queue import line, placing, steering, workers


def schedule() -> None:
    if not (_open().exists() or Placement.objects.live().exists()):
        return
    available = workers.available()
    _fail_the_hopeless()
    _settle_pauses()
    placing.reclaim(available)
    if _dismiss_followers():
        placing.reclaim(available)
    for kind in workers.KINDS:
        _admit(kind, available)


def _open() -> RunQuerySet:
    return Run.objects.filter(job__status__in=Job.OPEN).select_related("job", "owner")


def _fail_the_hopeless() -> None:
    writes = Membership.objects.filter(
        user=OuterRef("created_by"),
        user__is_active=True,
        owner=OuterRef("owner"),
        role__gte=Role.WRITER,
    )
    for run in _open().exclude(Exists(writes)):
        error = f"{run.created_by}, who started it, may no longer train for {run.owner}."
        lifecycle.fail(run.job, error)
    for run in _open().filter(curriculum__pool="").exclude(curriculum__job__status__in=Job.OPEN):
        lifecycle.fail(run.job, f"Its curriculum could not be prepared. {run.curriculum.job.error}")


def _settle_pauses() -> None:
    """A run that is not on a worker pauses here, without taking devices first."""
    idle = _open().exclude(job__status=Job.Status.RUNNING)
    is_asked, is_held = Q(paused_by__isnull=False), Q(job__awaits__startswith=steering.AWAITS)
    for run in idle.filter((is_asked & ~is_held) | (is_held & ~is_asked)):
        steering.settle(run)
    ill = idle.filter(job__status=Job.Status.QUEUED, releases__unhealthy_since__isnull=False)
    for run in ill.filter(paused_by=None):
        if pause := pausing.due(*run.releases.values_list("id", flat=True)):
            lifecycle.hold(run.job, pause)


def _dismiss_followers() -> bool:
    """The jobs of the other ranks last only as long as the attempt of the first."""
    is_placed = Q(job__status=Job.Status.QUEUED, job__placed_on__gt="")
    is_on = Q(job__status=Job.Status.RUNNING) | is_placed
    leaders = Placement.objects.live().filter(is_on, rank=0, run=OuterRef("whole"))
    followers = Job.objects.filter(kind=Run.JOB_KIND, status__in=Job.OPEN, training_run=None)
    for job in (left := list(followers.exclude(Exists(leaders)))):
        lifecycle.cancel(job)
    return bool(left)


def _admit(kind: Kind, available: Mapping[str, Equipment]) -> None:
    for run, found, reason, _ in line.turns(kind, available):
        if found and not placing.admit(run, found, available):
            lifecycle.wake_placer()  # What it decided for the others rests on this.
            return
        if not found and reason != run.wait_reason:
            Run.objects.filter(id=run.id).update(wait_reason=reason)
