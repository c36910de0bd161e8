"""What a caller may send."""

from datetime import MAXYEAR, MINYEAR, datetime
from typing import Annotated

from msgspec import Meta, Struct, structs

from evaluations.benchmarks import MOST_ROLLOUTS
from evaluations.definitions import Positive
from training.curriculum.pools.shapes import MOST_SOURCES
from training.curriculum.requests import HostedTasks, Label, NewPhase, Step, Text
from training.plans import Plan

MOST_FILES = 1000

Served = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class HeldOutChoices(Struct, forbid_unknown_fields=True, kw_only=True):
    limit: Positive | None = None
    rollouts: Annotated[int, Meta(ge=1, le=MOST_ROLLOUTS)] = 1
    # Ids or names. Each takes the place of what its environment would be evaluated on.
    benchmarks: Annotated[list[Text], Meta(max_length=100)] = []


class NewTrainingRun(Plan, forbid_unknown_fields=True, kw_only=True):
    environments: Annotated[list[Text | HostedTasks], Meta(min_length=1, max_length=MOST_SOURCES)]
    base: Served
    name: Label = ""
    owner: Text | None = None

    strategy: Label = "default"
    phases: Annotated[list[NewPhase], Meta(max_length=100)] = []
    held_out: HeldOutChoices | bool = True
    # Of its evaluations. By default, they are private if any of its environments is.
    private: bool | None = None

    # On each node. By default it is 1 if any worker has one.
    gpus: Annotated[int, Meta(ge=0, le=1024)] | None = None
    processes: Annotated[int, Meta(ge=1, le=1024)] = 1
    nodes: Annotated[int, Meta(ge=1, le=1024)] = 1
    priority: Annotated[int, Meta(ge=-100, le=100)] = 0
    start_at: Annotated[datetime, Meta(tz=True)] | None = None

    def __post_init__(self) -> None:
        # In UTC it could be in a year that Python lacks, and the queue could not read it back.
        if self.start_at and not MINYEAR < self.start_at.year < MAXYEAR:
            raise ValueError(f"`start_at` cannot be in the year {self.start_at.year}")

    @property
    def plan(self) -> Plan:
        return Plan(**{field.name: getattr(self, field.name) for field in structs.fields(Plan)})


class ServedWeights(Struct, forbid_unknown_fields=True):
    """The name under which the run's engine serves the weights after so many steps."""

    steps: Step
    weights: Served


class CheckpointFile(Struct, forbid_unknown_fields=True):
    name: Served
    size: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    sha256: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$")]


class NewCheckpoint(Struct, forbid_unknown_fields=True):
    steps: Step
    files: Annotated[list[CheckpointFile], Meta(min_length=1, max_length=MOST_FILES)]


class CheckpointModel(Struct, forbid_unknown_fields=True, kw_only=True):
    """Where its user serves a checkpoint."""

    name: Served | None = None
    url: Text = "http://127.0.0.1:8001/v1"
    served_as: Served | None = None
    key: Annotated[str, Meta(max_length=4096, pattern=r"^[ -~]*$")] = ""
