"""A job's way from queued to ended. The row is the truth; a message only wakes a worker."""

import contextlib
import logging
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef
from django.dispatch import Signal
from django.utils import timezone
from django.utils.module_loading import import_string

from accounts.models import Owner, Token, User
from jobs import outages, shares
from jobs.leases import TERM, Lease, LeaseLost
from jobs.models import Job, JobQuerySet, storable
from nodes import logs, presence, queues
from rollyard import HubError

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
# An error that recurs this often is not the database being away.
MOST_INTERRUPTED_ATTEMPTS = 10
UNANSWERED = timedelta(seconds=10)
MOST_WOKEN = 16

# Sent with `job`, inside the transaction that ends it, which has its owner locked.
job_ended = Signal()


class JobFailed(Exception):
    """The work failed for a reason that its user can mend. The message is shown to them.

    A `HubError` ends a job in the same way.
    """


class JobPaused(Exception):
    """The work cannot go on for now. It gives up its worker, and runs again after `resume`.

    If it awaits nothing, it is queued again at once.
    """

    def __init__(self, reason: str, awaits: str = "") -> None:
        super().__init__(reason)
        self.awaits = awaits


class JobInterrupted(Exception):
    """Another worker that it needs has gone. That counts as if its own had."""


def submit(
    kind: str, user: User, owner: Owner, whole: UUID | None = None, *, needs_place: bool = False
) -> Job:
    job = Job.objects.create(
        kind=kind, created_by=user, owner=owner, whole=whole, needs_place=needs_place
    )
    transaction.on_commit(partial(_wake, job), robust=True)
    return job


def place(job: Job, node: str) -> bool:
    """Let this node make the job's next attempt, unless the job has moved on since it was read."""
    waiting = Job.objects.filter(status=Job.Status.QUEUED, attempt=job.attempt, placed_on="")
    if is_placed := bool(waiting.filter(id=job.id).update(placed_on=node)):
        job.placed_on = node
        transaction.on_commit(partial(_wake, job), robust=True)
    return is_placed


def wake_placer() -> None:
    """Once the transaction has committed, if there is one."""
    transaction.on_commit(partial(queues.wake, queues.SWEEPS, settings.JOB_PLACER), robust=True)


def record(kind: str, user: User, owner: Owner) -> Job:
    """For work that needed no job of its own, and has succeeded."""
    ended = {"status": Job.Status.SUCCEEDED, "progress": 1, "ended_at": timezone.now()}
    return Job.objects.create(kind=kind, created_by=user, owner=owner, **ended)


def run(job_id: UUID) -> None:
    job = Job.objects.claimable().filter(id=job_id).only("whole", "needs_place").first()
    if job is None or presence.is_draining():
        return
    if job.needs_place:  # Whoever placed it knows that there is room.
        shares.start_thread(job.whole, partial(_run, job_id), then=wake_placer)
    elif job.whole:
        shares.run_apart(job.whole, partial(_run, job_id), then=_wake_shares)
    else:
        _run(job_id)


def _run(job_id: UUID) -> None:
    if (lease := Lease.claim(job_id)) is None:
        return
    logger.info("Job started", extra=logs.facts(kind=lease.job.kind, attempt=lease.job.attempt))
    try:
        with lease:
            if lease.job.interruptions:
                lease.log("Its last worker stopped, so the job starts again.")
            import_string(settings.JOB_KINDS[lease.job.kind])(lease)
    except LeaseLost:
        logger.info("%s was cancelled or taken over", lease.job)
    except JobPaused as pause:
        _pause(lease, pause)
    except JobInterrupted as interruption:
        outages.outlast(partial(lease.job.append_log, f"{interruption}\n"))
        outages.outlast(partial(_retry, lease.held))
    except (JobFailed, HubError) as failure:
        if isinstance(failure, HubError) and failure.status >= 500:
            logger.warning("%s failed with the error %s", lease.job, failure.code)
        _finish(lease, Job.Status.FAILED, lease.mask(str(failure)))
    except Exception as error:
        may_retry = lease.job.interruptions + 1 < MOST_INTERRUPTED_ATTEMPTS
        if isinstance(error, outages.ERRORS) and may_retry:
            logger.warning("%s lost the database, and will start again: %s", lease.job, error)
            outages.outlast(partial(lease.held.update, status=Job.Status.QUEUED))
            return
        if outages.outlast(lease.held.exists):  # Ending a job may pull its files from under it.
            logger.exception("%s broke", lease.job)
        _finish(lease, Job.Status.FAILED, "The hub failed. Its operator's log has the cause.")
    else:
        _finish(lease, Job.Status.SUCCEEDED)


def cancel(job: Job) -> None:
    """End the job now. Its worker notices at the next heartbeat."""
    _end(Job.objects.filter(id=job.id, status__in=Job.OPEN), Job.Status.CANCELLED, "Cancelled.")


def fail(job: Job, error: str) -> None:
    """As `cancel`, for a job that may not go on."""
    _end(Job.objects.filter(id=job.id, status__in=Job.OPEN), Job.Status.FAILED, error)


def hold(job: Job, pause: JobPaused) -> None:
    """Pause a job that no worker has. One that is paused already awaits this instead."""
    idle = Job.objects.filter(id=job.id, status__in=[Job.Status.QUEUED, Job.Status.PAUSED])
    why = {"pause_reason": storable(str(pause)), "awaits": pause.awaits}
    if idle.exclude(awaits=pause.awaits).update(status=Job.Status.PAUSED, placed_on="", **why):
        job.append_log(f"==> Paused. {pause}\n")


def resume(awaited: str) -> None:
    """Queue the jobs that paused for this."""
    paused = Job.objects.filter(status=Job.Status.PAUSED, awaits=awaited)
    for job in list(paused):
        if paused.filter(id=job.id).update(status=Job.Status.QUEUED, pause_reason="", awaits=""):
            transaction.on_commit(partial(_wake, job), robust=True)


def sweep() -> None:
    """Wake the jobs whose message was lost, and retry those whose worker was."""
    now = timezone.now()
    _retry(Job.objects.filter(status=Job.Status.RUNNING, leased_until__lt=now))
    for job in Job.objects.claimable().filter(created_at__lt=now - UNANSWERED):
        _wake(job)
    _revoke_left_tokens()


def release_leases() -> None:
    """Queue this node's running jobs again, once its workers have stopped."""
    _running_here().filter(needs_place=False).update(status=Job.Status.QUEUED)


def excuse_placed() -> None:
    """For a node that has stopped in order. Jobs that run for days see many such restarts.

    After a crash their leases lapse instead, which counts, since they may have caused it.
    """
    _running_here().filter(needs_place=True).update(
        status=Job.Status.QUEUED, pauses=F("pauses") + 1, leased_until=timezone.now() - UNANSWERED
    )


def lapse_own_shares() -> None:
    """For a worker that starts. Its last life's episodes would wait out the leases."""
    if _running_here().exclude(whole=None).update(leased_until=timezone.now() - UNANSWERED):
        sweep()
        _wake_shares()


def _running_here() -> JobQuerySet:
    return Job.objects.filter(status=Job.Status.RUNNING, node=settings.NODE_NAME)


def _retry(jobs: JobQuerySet) -> None:
    reason = f"Its worker stopped answering {MOST_ATTEMPTS} times."
    _end(jobs.filter(attempt__gte=F("pauses") + MOST_ATTEMPTS), Job.Status.FAILED, reason)
    jobs.filter(attempt__lt=F("pauses") + MOST_ATTEMPTS).update(status=Job.Status.QUEUED)


def _pause(lease: Lease, pause: JobPaused) -> None:
    paused = {"status": Job.Status.PAUSED, "pause_reason": storable(str(pause))}
    state = paused if pause.awaits else {"status": Job.Status.QUEUED}
    change = partial(lease.held.update, **state, awaits=pause.awaits, pauses=F("pauses") + 1)
    if outages.outlast(change):
        outages.outlast(lambda: lease.job.append_log(f"==> Paused. {pause}\n"))


def _finish(lease: Lease, status: Job.Status, error: str = "") -> None:
    outages.outlast(lambda: _end(lease.held, status, error))


def _end(jobs: JobQuerySet, status: Job.Status, error: str = "") -> None:
    for job in jobs.select_related("owner"):
        with transaction.atomic():
            job.owner.lock()
            outcome = {"status": status, "error": storable(error), "ended_at": timezone.now()}
            progress = 1 if status == Job.Status.SUCCEEDED else F("progress")
            if jobs.filter(id=job.id).update(**outcome, progress=progress, pause_reason=""):
                job.refresh_from_db()
                logger.info("Job ended", extra=logs.facts(job=job.id, kind=job.kind, status=status))
                job_ended.send(Job, job=job)


def _revoke_left_tokens() -> None:
    """A worker revokes its own, once it has cleared up after a job that ended."""
    long_ended = Job.objects.filter(id=OuterRef("job"), ended_at__lt=timezone.now() - TERM)
    if (left := Token.objects.filter(Exists(long_ended), job__isnull=False)).exists():
        left.delete()


def _wake_shares() -> None:
    with contextlib.suppress(*outages.ERRORS):  # A sweep gets to them.
        queued = Job.objects.claimable().exclude(whole=None)
        for job in queued.order_by("created_at")[:MOST_WOKEN]:
            _wake(job)


def _wake(job: Job) -> None:
    if job.needs_place and not job.placed_on:
        wake_placer()
    else:
        queue = queues.placed_on(job.placed_on) if job.placed_on else queues.JOBS
        queues.wake(queue, "jobs.tasks.run", str(job.id))
