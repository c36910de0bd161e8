"""An evaluation's status follows from how its jobs end."""

from functools import partial

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from evaluations import tallies
from evaluations.models import Evaluation
from jobs import lifecycle
from jobs.lifecycle import job_ended
from jobs.models import Job
from recordings.models import Recording

Status = Evaluation.Status


def end(evaluation: Evaluation, status: Status, error: str = "") -> bool:
    """False if it had ended already. Its jobs notice, and fail the episodes that they play."""
    running = Evaluation.objects.filter(id=evaluation.id, status=Status.RUNNING)
    if not running.update(status=status, error=error, ended_at=timezone.now()):
        return False
    for job in evaluation.jobs.filter(status=Job.Status.PAUSED):  # No worker would notice.
        lifecycle.cancel(job)
    return True


@receiver(job_ended)
def _follow(job: Job, **details: object) -> None:
    # One that was resumed has other jobs.
    if job.kind != Evaluation.JOB_KIND or (evaluation := job.evaluations.first()) is None:
        return
    if job.status == Job.Status.CANCELLED:
        end(evaluation, Status.CANCELLED)
    elif job.status == Job.Status.FAILED:
        end(evaluation, Status.INCOMPLETE, job.error)
    elif evaluation.played == evaluation.benchmark.size:
        _complete(evaluation)
    elif not evaluation.jobs.filter(status__in=Job.OPEN).exists():
        end(evaluation, Status.INCOMPLETE, evaluation.error or "Its workers left some trials.")


def _complete(evaluation: Evaluation) -> None:
    """A leaderboard reads `record` as how the score came about, and not as what was asked for."""
    recordings = Recording.objects.filter(episode__trial__evaluation=evaluation)
    if evaluation.record and not recordings.exists():
        Evaluation.objects.filter(id=evaluation.id).update(record=False)
    end(evaluation, Status.COMPLETE)
    transaction.on_commit(partial(tallies.keep, evaluation.benchmark), robust=True)
