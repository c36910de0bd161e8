"""From rows to what the API says of them."""

from typing import cast

import msgspec
from django.conf import settings
from msgspec import structs

from episodes.verifiers import kinship
from jobs.models import Job
from training.reports import StepMetrics
from training.runs import benchmarks, evaluating
from training.runs.documents import (
    HeldDevice,
    ListedTrainingRun,
    RunStatus,
    StoredCheckpoint,
    TrainedStep,
    TrainingRun,
)
from training.runs.models import Checkpoint, Run, Update
from training.runs.queue import states
from training.runs.requests import CheckpointFile


def of_run(run: Run) -> ListedTrainingRun:
    return ListedTrainingRun(
        id=run.id,
        name=run.name,
        page=run.get_absolute_url(),
        owner=run.owner.name,
        created_by=run.created_by.username,
        created_at=run.created_at,
        ended_at=run.job.ended_at,
        status=cast(RunStatus, states.status(run)),
        waiting=states.waiting(run),
        error=run.job.error,
        job=run.job_id,
        base=run.base,
        revision=run.revision,
        plan=run.plan,
        environments=sorted(map(str, run.releases.all())),
        curriculum=run.curriculum_id,
        model=str(run.model) if run.model else None,
        private=run.private,
        gpus=run.gpus,
        processes=run.processes,
        nodes=run.nodes,
        priority=run.priority,
        start_at=run.start_at,
        devices=msgspec.convert(states.devices(run), list[HeldDevice]),
        steps_done=run.count_steps(),
    )


def whole(run: Run) -> TrainingRun:
    listed, newest = of_run(run), run.checkpoints.last()
    return TrainingRun(
        **structs.asdict(listed),
        benchmarks=sorted(run.benchmarks.values_list("id", flat=True)),
        checkpoint=of_checkpoint(newest) if newest else None,
        before=evaluating.score_after(run, 0).score,
        after=evaluating.score_after(run, listed.steps_done).score if listed.steps_done else None,
        warnings=warnings(run),
    )


def warnings(run: Run) -> list[str]:
    of_judges = {kinship.warning(release, run.model or run.base) for release in run.releases.all()}
    return sorted(filter(None, [*of_judges, benchmarks.warning(run), _in_vain(run)]))


def _in_vain(run: Run) -> str:
    """One that is shorter than its patience succeeds, whatever its groups were."""
    norms = run.updates.values_list("metrics__gradient_norm", flat=True)
    if run.job.status != Job.Status.SUCCEEDED or any(norms.iterator()):
        return ""
    return (
        "No step had a gradient, so the weights are the base model's. A group teaches only if its "
        "rewards differ: raise `steps`, `group_size` or `max_tokens`, or choose other tasks."
    )


def of_step(update: Update) -> TrainedStep:
    metrics = msgspec.convert(update.metrics, StepMetrics)
    return TrainedStep(update.step, update.groups, metrics, update.created_at)


def of_checkpoint(checkpoint: Checkpoint) -> StoredCheckpoint:
    return StoredCheckpoint(
        steps=checkpoint.steps,
        files=msgspec.convert(checkpoint.files, list[CheckpointFile]),
        size=checkpoint.size,
        url=f"{settings.HUB_URL}{checkpoint.archive_path}",
        model=str(checkpoint.model) if checkpoint.is_registered else None,
        created_at=checkpoint.created_at,
    )
