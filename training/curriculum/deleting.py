"""A curriculum is gone at once for its users. Its rows go later, a few at a time."""

import time

from django.db import transaction
from django.utils import timezone

from accounts import access, activity
from accounts.models import Role, User
from jobs import lifecycle
from rollyard import HubError
from training.curriculum import files, standings
from training.curriculum.models import (
    AwaitedGroup,
    Batch,
    Block,
    Curriculum,
    Result,
    Screening,
    Source,
)

# How many rows go in one transaction.
AT_ONCE = {Result: 500, Batch: 10, AwaitedGroup: 1000, Block: 1000, Screening: 1000, Source: 1000}


def delete(user: User, curriculum: Curriculum) -> None:
    access.require_role(user, curriculum.owner, Role.WRITER)
    with transaction.atomic():
        curriculum.owner.lock()
        if Curriculum.objects.filter(id=curriculum.id, training_run__isnull=False).exists():
            detail = "This curriculum is part of a training run."
            raise HubError(409, "in_training", detail, "Delete the run, which takes it along.")
        own = Curriculum.objects.filter(id=curriculum.id, deleted_at=None)
        if own.update(deleted_at=timezone.now()):
            activity.record(user, "deleted the curriculum", curriculum, curriculum.owner)
        curriculum.refresh_from_db(fields=["screening_job"])
        for job in filter(None, (curriculum.job, curriculum.screening_job)):
            lifecycle.cancel(job)
    standings.forget(curriculum.id)


def sweep(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for curriculum in Curriculum.objects.exclude(deleted_at=None).order_by("deleted_at"):
        for model, most in AT_ONCE.items():
            rows = model._default_manager.filter(curriculum=curriculum)
            while rows.filter(pk__in=rows.values("pk")[:most]).delete()[0]:
                if time.monotonic() > deadline:
                    return
                time.sleep(0.02)  # For the journal's turn.
        files.discard_all(curriculum.id)
        curriculum.delete()
