"""What a benchmark freezes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from environments.manifest import Difficulty

Strategy = Literal["all", "last", "rebuild", "summarise", "fold"]
Positive = Annotated[int, Meta(ge=1, le=10**9)]


class Harness(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """How a model is played through an episode, and when it is stopped."""

    system_prompt: Annotated[str, Meta(max_length=100_000)] = ""
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    context: Strategy = "all"
    keep_turns: Positive = 20

    max_turns: Positive | None = None
    max_tokens: Positive | None = None  # Written in one turn.
    max_episode_tokens: Positive | None = None  # Read and written in all.

    @property
    def uses_keep_turns(self) -> bool:
        return self.context not in ("all", "rebuild")


class Scorer(Struct, forbid_unknown_fields=True, omit_defaults=True):
    metric: Literal["reward", "success"] = "reward"
    # What each of the verifier's judges was served as.
    judges: dict[str, str] = {}
    rubric_version: int | None = None


class Definition(Struct, forbid_unknown_fields=True):
    variant: str
    split: str
    # So many from the split's start, or these indexes.
    tasks: int | list[int]
    rollouts: int = 1
    seed: int = 0
    harness: Harness = field(default_factory=Harness)
    scorer: Scorer = field(default_factory=Scorer)
    # With none, the release's own.
    difficulty: Difficulty | None = None

    @property
    def indexes(self) -> range | list[int]:
        return range(self.tasks) if isinstance(self.tasks, int) else self.tasks
