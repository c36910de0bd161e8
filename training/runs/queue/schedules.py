"""Make, find, pause and delete schedules."""

from uuid import UUID

import msgspec
from django.db import transaction
from django.utils import timezone

from accounts import access, activity
from accounts.models import Actor, Role, User
from rollyard import HubError
from training.runs import creating
from training.runs.models import Schedule
from training.runs.queue import cron
from training.runs.queue.shapes import NewSchedule

MOST_EACH = 100


def create(user: User, wanted: NewSchedule) -> Schedule:
    if wanted.run.start_at:
        detail = "A schedule's `run` cannot have `start_at`."
        raise HubError(422, "invalid", detail, "Leave it out: `cron` says when.")
    next_at = cron.next_after(timezone.now(), wanted.cron, wanted.timezone)
    run = creating.check(user, wanted.run).run
    with transaction.atomic():
        run.owner.lock()
        if run.owner.training_schedules.count() >= MOST_EACH:
            detail = f"{run.owner} has {MOST_EACH} schedules, which is the most."
            raise HubError(409, "too_many_schedules", detail, "Delete one first.")
        schedule = run.owner.training_schedules.create(
            created_by=user,
            scopes=sorted(user.scopes),
            name=wanted.name.strip() or run.name,
            cron=" ".join(wanted.cron.split()),
            timezone=wanted.timezone,
            request=msgspec.to_builtins(wanted.run) | {"owner": run.owner.name},
            next_at=next_at,
        )
        activity.record(user, "made the schedule", schedule, run.owner, schedule.cron)
    return schedule


def find(actor: Actor, id: UUID) -> Schedule:
    if found := Schedule.objects.visible_to(actor).filter(id=id).first():
        return found
    hint = "Check the id, and that this token's user belongs to its owner."
    raise HubError(404, "unknown_schedule", f"There is no schedule {id} for you.", hint)


def pause(user: User, schedule: Schedule) -> None:
    """A run that it has made goes on."""
    access.require_role(user, schedule.owner, Role.WRITER)
    Schedule.objects.filter(id=schedule.id).update(next_at=None)


def resume(user: User, schedule: Schedule) -> None:
    access.require_role(user, schedule.owner, Role.WRITER)
    next_at = cron.next_after(timezone.now(), schedule.cron, schedule.timezone)
    Schedule.objects.filter(id=schedule.id, next_at=None).update(next_at=next_at)


@transaction.atomic
def delete(user: User, schedule: Schedule) -> None:
    access.require_role(user, schedule.owner, Role.WRITER)
    schedule.owner.lock()
    if Schedule.objects.filter(id=schedule.id).delete()[0]:
        activity.record(user, "deleted the schedule", schedule, schedule.owner)
