"""How a run stands, in the words of the API and the pages."""

from django.utils import timezone

from jobs.models import Job
from training.runs.models import Hold, Run

SCHEDULED = "scheduled"


def status(run: Run) -> str:
    is_early = run.start_at is not None and run.start_at > timezone.now()
    return SCHEDULED if is_early and run.job.status == Job.Status.QUEUED else run.job.status


def waiting(run: Run) -> str:
    """Why it is not training, or is about to stop. Empty otherwise."""
    job = run.job
    if job.status == Job.Status.QUEUED:
        if job.placed_on:
            return "It has its devices, and is about to start."
        return run.wait_reason or "It has just joined the queue."
    if job.status == Job.Status.RUNNING and run.paused_by_id:
        return "It pauses once this step has ended, and its checkpoint is stored."
    return job.pause_reason


def devices(run: Run) -> list[dict[str, str]]:
    """Those that it holds now."""
    holds = Hold.objects.filter(placement__run=run).order_by("placement__rank", "number")
    rows = holds.values_list("placement__node", "placement__kind", "number")
    return [{"node": node, "kind": kind, "number": number} for node, kind, number in rows]
