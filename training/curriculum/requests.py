"""What a caller may send."""

from typing import Annotated

from msgspec import Meta, Struct, field

from episodes.configuration import Overrides
from evaluations.definitions import Harness, Positive
from training.curriculum.pools.shapes import LARGEST_POOL, MOST_SOURCES, Name, OutsideTask

LARGEST_BATCH = 4096
# Well short of where the square of a reward overflows.
LARGEST_REWARD = 1e100

Step = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Reward = Annotated[float, Meta(ge=-LARGEST_REWARD, le=LARGEST_REWARD)]
Range = tuple[Reward, Reward]
Label = Annotated[str, Meta(max_length=100, pattern=r"^[^\x00]*$")]
Text = Annotated[str, Meta(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]


class HostedTasks(Struct, forbid_unknown_fields=True):
    environment: Text
    variant: Name | None = None
    split: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=LARGEST_POOL)] | None = None


class PhaseHarness(Harness, forbid_unknown_fields=True, omit_defaults=True):
    """For the trainer, which is what calls the model."""


class NewPhase(Struct, forbid_unknown_fields=True):
    name: Label = ""
    environments: Annotated[list[Text], Meta(min_length=1, max_length=MOST_SOURCES)] | None = None
    weights: dict[Text, Annotated[float, Meta(ge=1e-6, le=1e6)]] = {}
    config: Overrides = field(default_factory=Overrides)
    harness: PhaseHarness = field(default_factory=PhaseHarness)
    # It ends with whichever of these two comes first.
    steps: Positive | None = None
    success_rate: Annotated[float, Meta(gt=0, le=1)] | None = None
    # How many steps that rate is taken over.
    window: Annotated[int, Meta(ge=1, le=1000)] = 5


class NewCurriculum(Struct, forbid_unknown_fields=True):
    batch_size: Annotated[int, Meta(ge=1, le=LARGEST_BATCH)]
    environments: (
        Annotated[list[Text | HostedTasks], Meta(min_length=1, max_length=MOST_SOURCES)] | None
    ) = None
    tasks: Annotated[list[OutsideTask], Meta(min_length=1, max_length=LARGEST_POOL)] | None = None
    # Of outside tasks' rewards: one for all, or one for each environment.
    ranges: Range | dict[Name, Range] | None = None
    strategy: Label = "default"
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    phases: Annotated[list[NewPhase], Meta(max_length=100)] = []
    model: Text | None = None
    name: Label = ""
    owner: Text | None = None


class NewBatch(Struct, forbid_unknown_fields=True):
    step: Step


class ReportedGroup(Struct, forbid_unknown_fields=True):
    task: Annotated[str, Meta(max_length=1000)]
    # None for a group that was played here, which its `id` then names.
    rewards: Annotated[list[Reward | None], Meta(min_length=1, max_length=1024)] | None = None
    id: Name | None = None

    def __post_init__(self) -> None:
        if self.rewards is None and self.id is None:
            raise ValueError("Give its `rewards`, or the `id` of a group that was played here")


class NewResults(Struct, forbid_unknown_fields=True):
    step: Step
    groups: Annotated[list[ReportedGroup], Meta(max_length=4 * LARGEST_BATCH)]
