"""What the hub has stored of an episode or a group, and what it earned."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from rollyard.types._playing import Fault


class Record(Struct, frozen=True, kw_only=True):
    """An episode, as the hub has stored it."""

    id: str
    environment: str
    version: str
    variant: str
    split: str | None
    index: int | None
    seed: int
    config: dict[str, Any]
    model: str | None
    custom: bool
    held_out: bool
    group: str | None
    parent: str | None
    branched_at: int | None
    world: dict[str, Any] | None = None
    rebuilds: int
    status: str
    reward: float | None
    success: bool | None
    fault: Fault | None
    fault_recurrence: str | None
    steps: int
    page: str
    created_at: datetime
    ended_at: datetime | None
    # Since then the hub has only this summary, and reading its steps raises a 410.
    expired_at: datetime | None = None
    # Why it is not to be trained on: "flagged", "flagged_task" or "failed". Closing never says.
    quarantine: str | None = None


class Score(Struct, frozen=True):
    verifier: str
    verifier_version: str
    reward: float | None
    success: bool | None
    # Each has a `name`, a `kind` and a `reward`, and may have `parts` of its own.
    components: list[dict[str, Any]] | None
    # Only one that was added later has this. It is no part of the episode's reward.
    rescored_at: datetime | None = None
    # The components' reasoning is for the environment's writers, and is left out.
    redacted: bool = False


class Rewards(Struct, frozen=True):
    """An episode's reward, and its parts. Without a reward there are none to add up."""

    status: str
    reward: float | None
    success: bool | None
    fault: Fault | None
    # How the steps' rewards make the episode's: "sum" or "last".
    total: str
    by_step: list[float | None] | None
    scores: list[Score]
    # Since then `by_step` is None. The reward and the scores stand.
    expired_at: datetime | None = None


class GroupRecord(Struct, frozen=True):
    """How a group's episodes compare. The lists are in the order that they were started."""

    id: str
    status: str
    episodes: list[Record]
    rewards: list[float | None]
    advantages: list[float | None]
    mean: float | None
    variance: float | None
    page: str
    # Those of an ORS class's `score_group`, or why it gave none.
    group_scores: list[float | None] | None = None
    group_scores_fault: Fault | None = None
    # How many episodes are in none of the figures, by their `quarantine`.
    left_out: dict[str, int] = {}


class Difference(Struct, frozen=True):
    # None is the opening.
    seq: int | None
    field: str
    recorded: Any
    replayed: Any


class Replay(Struct, frozen=True):
    matches: bool
    steps: int
    difference: Difference | None
    # A source of chance that the environment used, and that no seed reaches.
    unseeded: str | None = None
