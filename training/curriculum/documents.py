"""What the API answers. A batch is stored in this shape, so its fields may only be added to."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from msgspec import Meta, Struct

Json = dict[str, Any]
Moment = Annotated[datetime, Meta(tz=True)]
Exclusion = Literal["hidden", "yanked", "unhealthy", "flagged_task", "blocked"]

# A batch counts all that it paused or left out, and names this many of each kind.
MOST_NAMED = 200


class ChosenTask(Struct, omit_defaults=True):
    id: str
    environment: str
    reason: str
    figures: dict[str, float | None]
    # A hosted task's, for `POST groups`.
    version: str | None = None
    variant: str | None = None
    split: str | None = None
    index: int | None = None
    config: Json | None = None


class PausedTask(Struct):
    id: str
    progress: float | None


class PausedTasks(Struct):
    count: int
    tasks: list[PausedTask]


class TasksLeftOut(Struct):
    reason: Exclusion
    count: int
    # Of tasks, or of environments where the whole of one is left out.
    names: list[str]


class BatchPhase(Struct):
    index: int
    name: str
    first_step: int


class CurriculumBatch(Struct):
    step: int
    tasks: list[ChosenTask]
    phase: BatchPhase | None
    config: Json
    harness: Json
    relaxed: list[str]
    paused: PausedTasks
    left_out: list[TasksLeftOut]


class RewardSummary(Struct):
    groups: int
    scored: int
    failed: int
    mean_reward: float | None
    success_rate: float | None
    variance: float | None
    flat_share: float | None


class StepSummary(RewardSummary):
    step: int
    phase: int | None
    size: int
    environments: int
    covered: int
    paused: int
    left_out: int
    relaxed: list[str]
    created_at: Moment


class EnvironmentSummary(RewardSummary):
    environment: str
    version: str | None
    variant: str | None
    split: str | None
    range: tuple[float, float] | None
    tasks: int
    picks: int
    last_step: int | None


class GroupResult(Struct):
    task: str
    id: str | None
    rewards: list[float | None]
    played_here: bool


class ReportedBatch(CurriculumBatch):
    summary: StepSummary
    results: list[GroupResult]


class ResultsReceipt(Struct):
    accepted: int
    repeated: int


class BlockedTask(Struct):
    id: str
    reason: str
    episode: UUID | None
    step: int


class ScreenedGroup(Struct):
    id: UUID
    task: str
    step: int
    outcome: Literal["waiting", "passed", "blocked", "abstained"]
    note: str


class ListedCurriculum(Struct):
    id: UUID
    name: str
    owner: str
    status: Literal["preparing", "ready", "failed"]
    error: str | None
    job: UUID
    strategy: str
    seed: int
    batch_size: int
    hosted: bool
    model: str | None
    task_count: int
    environment_count: int
    steps: int
    created_by: str
    created_at: Moment
