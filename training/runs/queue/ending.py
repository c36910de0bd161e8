"""What the end of a job means for the queue."""

from django.dispatch import receiver

from accounts import notifications
from jobs import lifecycle
from jobs.models import Job
from training.curriculum.models import Curriculum
from training.runs.models import Run

_ENDINGS = {"succeeded": "has finished.", "failed": "failed.", "cancelled": "was cancelled."}


@receiver(lifecycle.job_ended)
def on_job_ended(job: Job, **signal: object) -> None:
    if job.kind == Curriculum.JOB_KIND and Run.objects.filter(curriculum__job=job).exists():
        lifecycle.wake_placer()
    if job.kind == Run.JOB_KIND and (run := Run.objects.filter(job=job).first()):
        lifecycle.cancel(run.curriculum.job)
        _tell(run, job)
        lifecycle.wake_placer()


def _tell(run: Run, job: Job) -> None:
    text = f"The training run {run} {_ENDINGS[job.status]}"
    if job.status == Job.Status.FAILED:
        text += f" {job.error[:500]}"
    data = {"run": str(run.id), "status": job.status}
    notifications.tell(run.owner, f"training.{job.status}", text, f"/training/{run.id}/", data)
