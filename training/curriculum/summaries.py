"""Stored rows as the API shows them."""

from typing import Any

from msgspec import structs

from training.curriculum.documents import (
    BlockedTask,
    EnvironmentSummary,
    GroupResult,
    ListedCurriculum,
    ReportedBatch,
    RewardSummary,
    ScreenedGroup,
    StepSummary,
)
from training.curriculum.models import Batch, Block, Curriculum, Screening, Source, Tally


def of_curriculum(curriculum: Curriculum) -> ListedCurriculum:
    return ListedCurriculum(
        **_fields(curriculum, "id", "name", "strategy", "seed", "batch_size", "task_count"),
        **_fields(curriculum, "steps", "created_at"),
        owner=curriculum.owner.name,
        status=curriculum.status.value,  # type: ignore[arg-type]
        error=curriculum.error or None,
        job=curriculum.job_id,
        hosted=curriculum.is_hosted,
        model=str(curriculum.model) if curriculum.model else None,
        environment_count=curriculum.source_count,
        created_by=curriculum.created_by.username,
    )


def phases(curriculum: Curriculum) -> list[dict[str, Any]]:
    return [
        phase.rules_data | {"first_step": phase.first_step, "begun_by": phase.begun_by or None}
        for phase in curriculum.phases.all()
    ]


def of_step(batch: Batch) -> StepSummary:
    return StepSummary(**_fields(batch, *StepSummary.__struct_fields__))


def of_batch(batch: Batch) -> ReportedBatch:
    ids = {task: pick.id for task, pick in zip(batch.tasks, batch.document.tasks, strict=True)}
    results = [
        GroupResult(ids[result.task], result.group or None, result.given, result.played_here)
        for result in batch.curriculum.results.filter(step=batch.step).order_by("id")
    ]
    return ReportedBatch(**structs.asdict(batch.document), summary=of_step(batch), results=results)


def of_source(source: Source) -> EnvironmentSummary:
    low, high = source.low, source.high
    return EnvironmentSummary(
        **_fields(source, *RewardSummary.__struct_fields__, "environment", "picks", "last_step"),
        version=source.version or None,
        variant=source.variant or None,
        split=source.split or None,
        range=None if low is None or high is None else (low, high),
        tasks=source.count,
    )


def of_block(block: Block) -> BlockedTask:
    return BlockedTask(block.task_id, block.reason, block.episode_id, block.step)


def of_screening(screening: Screening) -> ScreenedGroup:
    facts = _fields(screening, "step", "outcome", "note")
    return ScreenedGroup(screening.group, screening.task_id, **facts)


def _fields(row: Curriculum | Screening | Tally, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
