"""Store what a run's trainer reports. Each report is safe to repeat."""

import msgspec
from django.db import transaction
from django.utils import timezone

from recordings.models import Recording
from rollyard import HubError
from training.reports import StepReport
from training.runs import evaluating, policies, rights
from training.runs.checkpoints import keeping
from training.runs.documents import HeldOutScore
from training.runs.models import Run
from training.runs.requests import ServedWeights


def step(run: Run, report: StepReport) -> None:
    if not 0 < len(report.weights) <= 200 or "\0" in report.weights:
        detail = "`weights` is not a name that a model can be served as."
        raise HubError(422, "invalid", detail, "Give one of 1 to 200 characters.")
    if not 0 <= report.step < run.plan.steps:
        detail = f"The run has {run.plan.steps} steps, from 0, and so no step {report.step}."
        raise HubError(422, "invalid", detail, "Report the steps of its plan.")
    with rights.reporting(run):
        require_reached(run, report.step)
        run.updates.filter(step__gte=report.step).delete()
        facts = msgspec.to_builtins({"groups": report.groups, "metrics": report.metrics})
        run.updates.create(step=report.step, **facts)
        policies.serve(run, report.weights)
    for group in report.groups:
        own = Recording.objects.filter(episode__group=group, model=run.model_id, closed_at=None)
        own.update(closed_at=timezone.now())


def start_from(run: Run, served: ServedWeights) -> None:
    """What an earlier attempt did beyond these weights is lost, and will be done again."""
    with rights.reporting(run):
        require_reached(run, served.steps)
        run.updates.filter(step__gte=served.steps).delete()
        evaluating.stop(run)
        evaluating.forget(run.held_out.filter(steps__gt=served.steps))
        keeping.remove(run.checkpoints.filter(steps__gt=served.steps))
        keeping.discard(run.uploads.filter(checkpoint=None))
        policies.serve(run, served.weights)


def evaluate(run: Run, served: ServedWeights) -> HeldOutScore:
    """An evaluation that cannot start, as when a judge has changed, does not cost the run."""
    with rights.reporting(run):
        require_reached(run, served.steps)
        try:
            with transaction.atomic():
                evaluating.start(run, served.steps, served.weights)
        except HubError as refusal:
            run.job.append_log(f"The weights after {served.steps} steps get no score. {refusal}\n")
            return HeldOutScore(served.steps, "incomplete", None, None, [])
    return evaluating.score_after(run, served.steps)


def require_reached(run: Run, steps: int) -> None:
    if steps > (done := run.count_steps()):
        detail = f"This follows {steps} steps, and the run has reported {done}."
        raise HubError(409, "wrong_step", detail, "Report the steps in order, from 0.")
