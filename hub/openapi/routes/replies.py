"""Episodes and steps, as `episodes.showing` writes them."""

from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct

from environments.variants import TerminalTool, Tool
from episodes.groups import GroupStatus
from episodes.shapes import Action, Fault, Injection, Json, Message, ModelCall
from episodes.showing.scores import ShownScore
from episodes.verifiers.base import Component
from hub.openapi.operations import Moment

Status = Literal["running", "grading", "finished", "truncated", "abandoned", "failed"]
Wide = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Reward = Annotated[
    float | None,
    Meta(description="Null until the end, after a fault, and if no step gave one. Null is not 0."),
]
Settlement = Annotated[
    list[Message] | None, Meta(description="How its environment graded it, if it was closed early.")
]
ModelCalls = Annotated[
    list[ModelCall] | None, Meta(description="The environment's, if any, for its writers.")
]

Quarantine = Annotated[
    Literal["flagged", "flagged_task", "failed"] | None,
    Meta(description="Why it is kept out of exports and training, if it is."),
]

EXPIRED = {410: "The trajectory has expired."}


class WorldVisit(Struct):
    """The world that an episode played in, and the version that it started from."""

    name: str
    version: int
    writes: bool


class Episode(Struct):
    id: UUID
    environment: str
    version: str
    variant: str
    split: str | None
    index: Wide | None
    custom: Annotated[bool, Meta(description="Made up, reconfigured or branched: in no score.")]
    held_out: bool
    group: UUID | None
    parent: Annotated[UUID | None, Meta(description="The episode that this one branched from.")]
    branched_at: int | None
    world: WorldVisit | None
    rebuilds: Annotated[int, Meta(description="How often it was made again by replay.")]
    model: Annotated[str | None, Meta(description="What played it, in the player's own words.")]
    seed: Wide
    config: Json
    status: Status
    reward: Reward
    success: bool | None
    fault: Fault | None
    fault_recurrence: Annotated[
        Literal["pending", "recurs", "once", "unknown"] | None,
        Meta(description="What came of replaying the actions that led to the fault."),
    ]
    steps: Annotated[int, Meta(description="How many were taken, and so the next `seq`.")]
    page: str
    created_at: Moment
    ended_at: Moment | None
    expired_at: Annotated[Moment | None, Meta(description="Since then only this summary is kept.")]


class GroupMember(Episode):
    quarantine: Quarantine


class ListedEpisode(GroupMember):
    player: str


class StartedEpisode(Episode):
    messages: list[Message]
    tools: list[Tool]
    terminal_tool: TerminalTool | None
    idle_timeout: Annotated[float, Meta(description="In seconds.")]


class Score(ShownScore):
    """One with `rescored_at` is no part of the episode's reward. A `redacted` one lacks its
    reasoning, which is for the environment's writers."""


class StoredEpisode(ListedEpisode):
    """Once it has expired, the fields of its opening are null."""

    messages: list[Message] | None
    tools: list[Tool] | None
    terminal_tool: TerminalTool | None
    task: Json | None
    scores: list[Score]
    model_calls: ModelCalls
    settlement: Settlement


class Step(Struct):
    seq: int
    messages: list[Message]
    tools: Annotated[list[Tool] | None, Meta(description="Null unless they changed.")]
    reward: Annotated[float | None, Meta(description="Of this step alone.")]
    status: Status
    fault: Fault | None
    episode_reward: Reward


class KeptStep(Step):
    action: Action


class Branch(StartedEpisode):
    """`messages` is the opening, and `history` has the steps that were kept."""

    history: list[KeptStep]


class StoredStep(KeptStep):
    seconds: float | None
    injected: list[Injection]
    model_calls: ModelCalls


class StepReward(Struct):
    seq: int
    reward: float | None
    process: Annotated[list[Component], Meta(description="The verdicts that end here.")] = []


class RewardInParts(Struct):
    """With no reward, `steps` is null and `partial_steps` has them. Those add up to no score."""

    id: UUID
    status: Status
    reward: Reward
    success: bool | None
    fault: Fault | None
    total: Literal["sum", "last"]
    scores: list[Score]
    steps: list[StepReward] | None
    partial_steps: list[StepReward] | None
    expired_at: Annotated[Moment | None, Meta(description="Since then both lists are null.")]
    next: str | None
    warnings: Annotated[list[str], Meta(description="Of judges of the policy's family.")] = []
    settlement: Annotated[float | None, Meta(description="Earned when it was closed early.")] = None


class LeftOut(Struct):
    flagged: int
    flagged_task: int
    failed: int


class Group(Struct):
    """`rewards` and `advantages` follow `episodes`. A failed episode has no reward, and has an
    advantage only if its fault was provoked. A flagged one has neither. The figures are null while
    any episode runs or is graded. `group_scores` are those of an ORS class's `score_group`."""

    id: UUID
    environment: str
    version: str
    variant: str
    split: str | None
    index: Wide | None
    seed: Wide
    status: GroupStatus
    episodes: list[GroupMember]
    rewards: list[float | None]
    advantages: list[float | None]
    mean: float | None
    variance: float | None
    left_out: LeftOut
    group_scores: list[float | None] | None
    group_scores_fault: Fault | None
    page: str
