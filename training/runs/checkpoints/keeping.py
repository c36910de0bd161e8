"""Which checkpoints stay. A file is first parted from its run, and then leaves the storage."""

from datetime import timedelta

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts import access, activity
from accounts.models import Role, User
from jobs.models import Job
from rollyard import HubError
from training.runs.models import Checkpoint, Run, Upload

Uploads = QuerySet[Upload]

# One that never arrived may still be on its way into storage, until then.
LONGEST_UPLOAD = timedelta(hours=6)
MOST_SWEPT = 500


def prune(run: Run) -> None:
    if kept := settings.CHECKPOINTS_KEPT:
        older = list(run.checkpoints.order_by("-steps").values_list("id", flat=True)[kept:])
        unregistered = Q(model=None) | Q(model__retired_at__isnull=False)
        remove(run.checkpoints.filter(unregistered, id__in=older))


@transaction.atomic
def delete(user: User, run: Run, checkpoint: Checkpoint) -> None:
    access.require_role(user, run.owner, Role.WRITER)
    run.owner.lock()
    is_open = Job.objects.filter(id=run.job_id, status__in=Job.OPEN).exists()
    if is_open and not run.checkpoints.filter(steps__gt=checkpoint.steps).exists():
        detail = "The run would go on from this checkpoint."
        raise HubError(409, "still_open", detail, "Delete an older one, or cancel the run first.")
    remove(run.checkpoints.filter(id=checkpoint.id))
    activity.record(user, "deleted a checkpoint of", run, run.owner, f"{checkpoint.steps} steps")


def remove(checkpoints: QuerySet[Checkpoint]) -> None:
    discard(Upload.objects.filter(checkpoint__in=checkpoints))
    checkpoints.delete()


def discard(uploads: Uploads) -> None:
    """From now on they are in no quota and no backup."""
    uploads.update(run=None, checkpoint=None, file="")


def sweep() -> None:
    discarded = Upload.objects.filter(run=None)
    for upload in discarded.order_by("-created_at")[:MOST_SWEPT]:
        default_storage.delete(upload.path)
        if upload.sha256 or upload.created_at < timezone.now() - LONGEST_UPLOAD:
            upload.delete()
