"""What the queue's routes take and give."""

from typing import Annotated, Any
from uuid import UUID

from msgspec import Meta, Struct

from nodes.equipment import Kind
from training.curriculum.requests import Label
from training.runs.documents import Moment
from training.runs.requests import NewTrainingRun


class NewPriority(Struct, forbid_unknown_fields=True):
    priority: Annotated[int, Meta(ge=-100, le=100)] | None = None
    urgent: bool | None = None


class RunPriority(Struct):
    priority: int
    urgent: bool


class QueuedRun(Struct):
    run: UUID
    owner: str
    kind: Kind
    # On all its nodes together.
    devices: int
    priority: int
    urgent: bool
    # From 1, among all owners' runs. Null for one that does not only wait for its turn.
    position: int | None
    waiting: str


class NewSchedule(Struct, forbid_unknown_fields=True, kw_only=True):
    cron: Annotated[str, Meta(max_length=200)]
    timezone: Annotated[str, Meta(max_length=64)] = "UTC"
    name: Label = ""
    run: NewTrainingRun


class TrainingSchedule(Struct, kw_only=True):
    id: UUID
    name: str
    owner: str
    created_by: str
    created_at: Moment
    cron: str
    timezone: str
    run: dict[str, Any]
    paused: bool
    next_at: Moment | None
    fired_at: Moment | None
    # Why it made no run when it last fired.
    problem: str
    last_run: UUID | None
