"""Making a curriculum, its batches, and their results."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NotRequired, TypedDict

from msgspec import Struct

from rollyard.types._playing import Config


class HostedTasks(TypedDict):
    """Some of an environment's tasks. Its name alone means all of its training splits."""

    environment: str
    variant: NotRequired[str]
    split: NotRequired[str]
    limit: NotRequired[int]


class OutsideTask(TypedDict):
    """A task that runs elsewhere. Its vectors, if it has any, are used in place of its text."""

    id: str
    environment: str
    text: NotRequired[str]
    concrete: NotRequired[Sequence[float]]
    abstract: NotRequired[Sequence[float]]


class Phase(TypedDict, total=False):
    name: str
    environments: Sequence[str]
    weights: dict[str, float]
    config: Config
    harness: dict[str, Any]
    # It ends with whichever of these two comes first. The rate is over `window` steps.
    steps: int
    success_rate: float
    window: int


class CurriculumOptions(TypedDict, total=False):
    environments: Sequence[str | HostedTasks]
    tasks: Sequence[OutsideTask]
    # Of outside tasks' rewards: one for all, or one for each environment.
    ranges: tuple[float, float] | dict[str, tuple[float, float]]
    strategy: str
    seed: int
    phases: Sequence[Phase]
    model: str
    name: str
    owner: str


class CurriculumRecord(Struct, frozen=True):
    id: str
    name: str
    owner: str
    status: str
    error: str | None
    strategy: str
    seed: int
    batch_size: int
    hosted: bool
    task_count: int
    environment_count: int
    # How many batches it has given, which is also the next step.
    steps: int
    # Each as it was given, with its `first_step` once it has begun.
    phases: list[dict[str, Any]]
    created_at: datetime


class ChosenTask(Struct, frozen=True):
    id: str
    environment: str
    step: int
    # Why it was chosen, and what that rested on.
    reason: str
    figures: dict[str, float | None] = {}
    # Only a hosted task has these.
    version: str | None = None
    variant: str | None = None
    split: str | None = None
    index: int | None = None
    config: dict[str, Any] | None = None


class BatchPhase(Struct, frozen=True):
    index: int
    name: str
    first_step: int


class Batch(Struct, frozen=True):
    step: int
    tasks: list[ChosenTask]
    phase: BatchPhase | None
    # The phase's. The hub applies `config` to its own episodes, and `harness` is for the trainer.
    config: dict[str, Any]
    harness: dict[str, Any]
    # The quotas that gave way to fill it.
    relaxed: list[str]


class ReportedGroup(TypedDict):
    task: str
    # Without them, `id` is that of a group which was played on the hub.
    rewards: NotRequired[Sequence[float | None]]
    # It tells several groups of one task and step apart.
    id: NotRequired[str]


class ResultsReceipt(Struct, frozen=True):
    accepted: int
    repeated: int
