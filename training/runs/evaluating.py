"""Evaluate a run's weights on its held-out benchmarks, each as a model of its own."""

from itertools import groupby
from statistics import fmean

from django.db.models import QuerySet

from evaluations import ending, reading, steering
from evaluations.models import Evaluation
from inference.models import Model
from training.runs import policies
from training.runs.documents import HeldOutPart, HeldOutScore, HeldOutStatus
from training.runs.models import HeldOut, Run

Status = Evaluation.Status


def start(run: Run, steps: int, weights: str) -> None:
    """In a transaction. Asked again, it plays what a pause or a lost worker left unplayed."""
    earlier = list(run.held_out.filter(steps=steps).select_related("evaluation__model"))
    if not earlier:
        _begin(run, steps, weights)
    elif stopped := [each.evaluation for each in earlier if each.evaluation.is_resumable]:
        if not stopped[0].model.in_training:  # It was registered, and points elsewhere now.
            run.held_out.filter(steps=steps).delete()
            _begin(run, steps, weights)
            return
        policies.share_engine(run, model := stopped[0].model, stopped[0].served_as)
        for evaluation in stopped:
            evaluation.model = model
            steering.resume(run.created_by, evaluation)


def stop(run: Run) -> None:
    """Its engine has gone."""
    _stop(run.held_out.all())


def forget(lost: QuerySet[HeldOut]) -> None:
    """Other weights will follow the same step, so these give up their name and their public row."""
    _stop(lost)
    for model in models_of(lost).filter(in_training=True):
        model.name = f"{model.name[:48].rstrip('-')}-lost-{model.id}"
        model.save(update_fields=["name"])
        model.evaluations.update(private=True)
    lost.delete()


def models_of(held_out: QuerySet[HeldOut]) -> QuerySet[Model]:
    return Model.objects.filter(id__in=held_out.values("evaluation__model"))


def scores(held_out: QuerySet[HeldOut]) -> list[HeldOutScore]:
    """Of one run's, in order."""
    joined = "evaluation__model__owner", "evaluation__benchmark__release__environment__owner"
    rows = held_out.select_related(*joined).defer("evaluation__benchmark__release__readme")
    found = list(rows.order_by("steps", "id"))
    summaries = reading.final_summaries(each.evaluation for each in found)
    known = {evaluation: summary.score for evaluation, summary in summaries.items()}
    return [
        _score(steps, [each.evaluation for each in some], known)
        for steps, some in groupby(found, lambda each: each.steps)
    ]


def score_after(run: Run, steps: int) -> HeldOutScore:
    """With nothing to evaluate, it is complete, and has no score."""
    found = scores(run.held_out.filter(steps=steps))
    return found[0] if found else HeldOutScore(steps, "complete", None, None, [])


def _begin(run: Run, steps: int, weights: str) -> None:
    if not (benchmarks := list(run.benchmarks.select_related("release__environment__owner"))):
        return
    policies.share_engine(run, model := policies.make(run, steps), weights)
    for benchmark in benchmarks:
        evaluation = steering.start(run.created_by, benchmark, model, private=run.private)
        run.held_out.create(steps=steps, evaluation=evaluation)


def _stop(held_out: QuerySet[HeldOut]) -> None:
    for each in held_out.filter(evaluation__status=Status.RUNNING).select_related("evaluation"):
        ending.end(each.evaluation, Status.CANCELLED)
    policies.retire(models_of(held_out))


def _score(
    steps: int, evaluations: list[Evaluation], known: dict[Evaluation, float | None]
) -> HeldOutScore:
    """Each benchmark counts alike. A mean of only some could not be compared with the others."""
    parts = [
        HeldOutPart(
            id=each.id,
            environment=str(each.benchmark.release.environment),
            benchmark=each.benchmark_id,
            status=each.status,
            score=known.get(each),
        )
        for each in evaluations
    ]
    values = [part.score for part in parts if part.score is not None]
    score = fmean(values) if len(values) == len(parts) else None
    return HeldOutScore(steps, _status(evaluations), score, str(evaluations[0].model), parts)


def _status(evaluations: list[Evaluation]) -> HeldOutStatus:
    statuses = {each.status for each in evaluations}
    if Status.RUNNING in statuses:
        return "running"
    return "complete" if statuses == {Status.COMPLETE} else "incomplete"
