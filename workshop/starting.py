"""Hand a run to a job."""

import uuid
from collections import Counter

import msgspec
from django.conf import settings
from django.db import transaction

from accounts import access
from accounts.models import Owner, Role, User
from environments.models import Release
from inference.models import Model
from jobs import lifecycle
from jobs.models import Job
from rollyard import HubError
from workshop.models import Run

MOST_OPEN_EACH = 20
_LANES = uuid.UUID("0a0d17ed-0000-4000-8000-0000000057a9")


@transaction.atomic
def start(
    user: User,
    owner: Owner,
    kind: Run.Kind,
    wanted: msgspec.Struct,
    model: Model | None,
    release: Release | None = None,
    material: object = None,
) -> Run:
    access.require_role(user, owner, Role.WRITER)
    owner.lock()
    if Run.objects.filter(job__created_by=user, job__status__in=Job.OPEN).count() >= MOST_OPEN_EACH:
        detail = f"You have {MOST_OPEN_EACH} workshop runs that have yet to end."
        raise HubError(429, "too_many_runs", detail, "Wait for one, or cancel it.")
    job = lifecycle.submit(kind, user, owner, _shortest_lane())
    return Run.objects.create(
        id=job.id,
        kind=kind,
        owner=owner,
        job=job,
        model=model,
        release=release,
        settings=msgspec.to_builtins(wanted),
        material=material,
    )


def _shortest_lane() -> uuid.UUID:
    """A worker runs one job of a lane, beside Celery's threads, and so in no build's place."""
    lanes = [uuid.uuid5(_LANES, str(n)) for n in range(max(1, settings.JOBS_AT_ONCE // 2))]
    waiting = Job.objects.filter(status__in=Job.OPEN, whole__in=lanes)
    return min(lanes, key=Counter(waiting.values_list("whole", flat=True)).__getitem__)
