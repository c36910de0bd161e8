"""An owner's readers see its runs, and its writers start them. Only a run's trainer reports."""

import contextlib
from collections.abc import Iterator
from uuid import UUID

from django.db import transaction

from accounts import access
from accounts.models import Actor, Owner, Role, Scope, User
from jobs.models import Job
from rollyard import HubError
from training.runs.models import Run


def find(actor: Actor, id: UUID) -> Run:
    if found := Run.objects.visible_to(actor).for_display().filter(id=id).first():
        return found
    hint = "Check the id, and that this token's user belongs to its owner."
    raise HubError(404, "unknown_run", f"There is no training run {id} for you.", hint)


def require_writer(user: User, owner: Owner) -> None:
    """A run plays episodes, and adds models."""
    access.require_scope(user, Scope.PLAY)
    access.require_role(user, owner, Role.WRITER)


def find_as_trainer(user: User, id: UUID) -> Run:
    """Each attempt revokes the token of the one before."""
    run = find(user, id)
    if user.token_job != run.job_id:
        detail = "Only the run's own trainer may do this."
        raise HubError(403, "forbidden", detail, "The hub starts it, with a token of its own.")
    if run.job.status != Job.Status.RUNNING:
        raise _not_running()
    return run


@contextlib.contextmanager
def reporting(run: Run) -> Iterator[None]:
    """A transaction in which the attempt that `find_as_trainer` found is still the current one."""
    with transaction.atomic():
        run.owner.lock()
        same = Job.objects.filter(id=run.job_id, attempt=run.job.attempt)
        if not same.filter(status=Job.Status.RUNNING).exists():
            raise _not_running()
        yield


def _not_running() -> HubError:
    detail = "The run was paused, ended, or given to another worker."
    return HubError(409, "not_running", detail, "This trainer has nothing left to do.")
