"""Make the runs that schedules call for. Whoever moves a schedule's `next_at` on has fired it."""

import contextlib
import logging
from functools import partial

import msgspec
from django.db import transaction
from django.utils import timezone

from accounts import notifications
from jobs import outages
from jobs.models import Job, storable
from rollyard import HubError
from training.runs.models import Run, Schedule
from training.runs.queue import cron
from training.runs.requests import NewTrainingRun

logger = logging.getLogger(__name__)

STILL_OPEN = "Its last run had not ended."


class NotDue(Exception):
    """Another scheduler has fired it, or it was paused or deleted meanwhile."""


def sweep() -> None:
    due = Schedule.objects.filter(next_at__lte=timezone.now()).select_related("owner", "created_by")
    for schedule in due.order_by("next_at"):
        with contextlib.suppress(NotDue):
            fire(schedule)


def fire(schedule: Schedule) -> None:
    if schedule.runs.filter(job__status__in=Job.OPEN).exists():
        _move_on(schedule, STILL_OPEN)
        return
    try:
        _make_run(schedule)
    except HubError as refusal:
        _refuse(schedule, storable(str(refusal)))
    except (NotDue, *outages.ERRORS):
        raise
    except Exception:  # Or it would stay due, and come before all the others for ever.
        logger.exception("The schedule %s broke", schedule.id)
        _refuse(schedule, "The hub failed. Its operator's log has the cause.")


def _make_run(schedule: Schedule) -> None:
    from training.runs import creating  # It brings NumPy, and most sweeps find nothing due.

    if not (user := schedule.created_by).is_active:
        detail = f"{user}, who made it, has been deactivated."
        raise HubError(403, "forbidden", detail, "Delete it, and make another.")
    user.scopes = frozenset(schedule.scopes)
    wanted = msgspec.convert(schedule.request, NewTrainingRun)
    creating.create(user, wanted, along=partial(_adopt, schedule))


def _adopt(schedule: Schedule, run: Run) -> None:
    """In the transaction that stores the run, so there is both or neither."""
    _move_on(schedule, "")
    Run.objects.filter(id=run.id).update(schedule=schedule)


@transaction.atomic
def _refuse(schedule: Schedule, reason: str) -> None:
    schedule.owner.lock()
    _move_on(schedule, reason)
    if reason != schedule.problem:
        text = f"The schedule {schedule} made no training run. {reason}"
        data = {"schedule": str(schedule.id), "reason": reason}
        notifications.tell(schedule.owner, "training.refused", text, "/training/", data)


def _move_on(schedule: Schedule, problem: str) -> None:
    """From now, and not from when it was due, so that missed firings do not pile up."""
    now = timezone.now()
    next_at = cron.next_after(now, schedule.cron, schedule.timezone)
    unfired = Schedule.objects.filter(id=schedule.id, next_at=schedule.next_at)
    if not unfired.update(next_at=next_at, fired_at=now, problem=problem):
        raise NotDue
