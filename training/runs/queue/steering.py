"""Pause, resume and cancel a run. Each is safe to repeat."""

import contextlib
from collections.abc import Iterator

from django.db import transaction

from accounts import access
from accounts.models import Role, User
from jobs import lifecycle
from jobs.lifecycle import JobPaused
from rollyard import HubError
from training.runs.models import Run

AWAITS = "resuming:"


def pause(user: User, run: Run) -> None:
    """One that is training first finishes its step, and stores a checkpoint."""
    with _changing(user, run):
        Run.objects.filter(id=run.id, paused_by=None).update(paused_by=user)
        settle(run)


def resume(user: User, run: Run) -> None:
    """One whose environment is unhealthy stays paused for that."""
    with _changing(user, run):
        Run.objects.filter(id=run.id).update(paused_by=None)
        settle(run)


def cancel(user: User, run: Run) -> None:
    """One that has ended stays as it is."""
    access.require_role(user, run.owner, Role.WRITER)
    lifecycle.cancel(run.job)
    run.refresh_from_db()


def prioritise(user: User, run: Run, priority: int) -> None:
    with _changing(user, run):
        Run.objects.filter(id=run.id).update(priority=priority)


def set_urgent(user: User, run: Run, urgent: bool) -> None:
    access.require_operator(user)
    Run.objects.filter(id=run.id).update(urgent=urgent)
    lifecycle.wake_placer()
    run.refresh_from_db()


def asked_pause(run: Run) -> JobPaused | None:
    asker = Run.objects.values_list("paused_by__username", flat=True).get(id=run.id)
    return JobPaused(f"{asker} paused it.", f"{AWAITS}{run.id}") if asker else None


@transaction.atomic
def settle(run: Run) -> None:
    """Bring a job that no worker has into line with what was last asked."""
    run.owner.lock()
    if asked := asked_pause(run):
        lifecycle.hold(run.job, asked)
    else:
        lifecycle.resume(f"{AWAITS}{run.id}")


@contextlib.contextmanager
def _changing(user: User, run: Run) -> Iterator[None]:
    access.require_role(user, run.owner, Role.WRITER)
    with transaction.atomic():
        run.owner.lock()
        run.job.refresh_from_db()
        if not run.job.is_open:
            detail = f"{run} has ended. Its status is {run.job.status}."
            raise HubError(409, "ended", detail, "Start another run.")
        yield
        lifecycle.wake_placer()
    run.refresh_from_db()
