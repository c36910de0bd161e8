"""Delete a run, with its checkpoints, worlds and curriculum. Its episodes and evaluations stay."""

import time

from django.db import transaction

from accounts import access, activity
from accounts.models import Role, User
from episodes.worlds import pruning
from jobs.models import Job
from rollyard import HubError
from training.curriculum import deleting as curricula
from training.plans import world_name
from training.runs import evaluating
from training.runs.checkpoints import keeping
from training.runs.models import Run

UPDATES_AT_ONCE = 1000


def delete(user: User, run: Run) -> None:
    access.require_role(user, run.owner, Role.WRITER)
    _require_ended(run)
    for world in run.created_by.worlds.filter(name=world_name(run.id), reset_at=None):
        pruning.reset(world)
    while run.updates.filter(id__in=run.updates.values("id")[:UPDATES_AT_ONCE]).delete()[0]:
        time.sleep(0.02)  # For the journal's turn.
    with transaction.atomic():
        run.owner.lock()
        _require_ended(run)
        evaluating.stop(run)
        keeping.discard(run.uploads.all())
        if Run.objects.filter(id=run.id).delete()[0]:
            activity.record(user, "deleted the training run", run, run.owner)
        curricula.delete(user, run.curriculum)


def _require_ended(run: Run) -> None:
    if Job.objects.filter(id=run.job_id, status__in=Job.OPEN).exists():
        raise HubError(409, "still_open", "The run has not ended.", "Cancel it first.")
