"""What has no use without a run's engine: its models' addresses, evaluations and half uploads."""

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver

from evaluations.models import Evaluation
from inference.models import Model
from jobs.lifecycle import job_ended
from jobs.models import Job
from training.runs import evaluating, policies
from training.runs.checkpoints import keeping
from training.runs.models import HeldOut, Run, Upload


def after_attempt(run: Run) -> None:
    evaluating.stop(run)
    keeping.discard(run.uploads.filter(checkpoint=None))
    Model.objects.filter(training_run=run).update(url=policies.NOWHERE, ciphertext="")


def sweep() -> None:
    """For runs that lost their worker, and for weights whose evaluation is over."""
    serving = HeldOut.objects.filter(
        evaluation__model__in_training=True, evaluation__model__retired_at=None
    )
    pending = Upload.objects.filter(checkpoint=None)
    pointed = Q(model__retired_at=None, model__ciphertext__gt="")
    stopped = Run.objects.exclude(job__status=Job.Status.RUNNING)
    untidy = pointed | Q(id__in=serving.values("run")) | Q(id__in=pending.values("run"))
    for run in stopped.filter(untidy).select_related("owner"):
        with transaction.atomic():
            run.owner.lock()
            if stopped.filter(id=run.id).exists():
                after_attempt(run)
    idle = evaluating.models_of(serving).exclude(evaluations__status=Evaluation.Status.RUNNING)
    for model in idle.select_related("owner"):
        with transaction.atomic():
            model.owner.lock()
            policies.retire(idle.filter(id=model.id))
    keeping.sweep()


@receiver(job_ended)
def _follow(job: Job, **details: object) -> None:
    if job.kind == Run.JOB_KIND and (run := Run.objects.filter(job=job).first()):
        after_attempt(run)
        policies.retire(Model.objects.filter(training_run=run))
