"""What the API says of a run."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from training.plans import Plan
from training.reports import StepMetrics
from training.runs.requests import CheckpointFile

Moment = Annotated[datetime, Meta(tz=True)]
RunStatus = Literal["scheduled", "queued", "running", "paused", "succeeded", "failed", "cancelled"]
HeldOutStatus = Literal["running", "complete", "incomplete"]


class StoredCheckpoint(Struct):
    steps: int
    files: list[CheckpointFile]
    size: int
    # Of a zip in the Hugging Face layout.
    url: str
    # What it is registered as.
    model: str | None
    created_at: Moment


class RegisteredCheckpoint(Struct):
    model: str
    url: str
    served_as: str
    # They download it, and serve it there with the built-in engine.
    commands: list[str]
    # In place of the last of those.
    vllm_command: str


class HeldOutPart(Struct):
    """One evaluation."""

    id: UUID
    environment: str
    benchmark: str
    status: str
    score: float | None


class HeldOutScore(Struct):
    steps: int
    status: HeldOutStatus
    # The mean of its evaluations' mean rewards, once each has one.
    score: float | None
    # Its name on the leaderboards.
    model: str | None
    evaluations: list[HeldOutPart]


class TrainedStep(Struct):
    step: int
    groups: list[UUID]
    metrics: StepMetrics
    created_at: Moment


class HeldDevice(Struct):
    node: str
    kind: Literal["gpu", "cpu"]
    number: str


class ListedTrainingRun(Struct, kw_only=True):
    id: UUID
    name: str
    page: str
    owner: str
    created_by: str
    created_at: Moment
    ended_at: Moment | None

    status: RunStatus
    # Why it is not running yet, or is paused.
    waiting: str
    error: str
    job: UUID

    base: str
    revision: str
    plan: Plan
    environments: list[str]
    curriculum: UUID
    model: str | None
    private: bool

    gpus: int
    processes: int
    nodes: int
    priority: int
    start_at: Moment | None
    devices: list[HeldDevice]

    steps_done: int


class TrainingRun(ListedTrainingRun, kw_only=True):
    # The ids of those that its weights are evaluated on.
    benchmarks: list[str]
    # The newest.
    checkpoint: StoredCheckpoint | None
    # The held-out mean reward of the base model, and of the weights after `steps_done`.
    before: float | None
    after: float | None
    warnings: list[str]
