"""Store what a run's trainer reports. Each report is safe to repeat."""

import msgspec
from django.db.models import Max
from django.utils import timezone

from recordings.models import Recording
from rollyard import HubError
from training.reports import StepReport
from training.runs import evaluating, policies, rights
from training.runs.checkpoints import keeping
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


def evaluate(run: Run, served: ServedWeights) -> None:
    with rights.reporting(run):
        require_reached(run, served.steps)
        evaluating.start(run, served.steps, served.weights)


def require_reached(run: Run, steps: int) -> None:
    last = run.updates.aggregate(last=Max("step"))["last"]
    if steps > (done := 0 if last is None else last + 1):
        detail = f"This follows {steps} steps, and the run has reported {done}."
        raise HubError(409, "wrong_step", detail, "Report the steps in order, from 0.")
