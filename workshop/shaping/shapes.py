"""What a probe is asked, and what it gives back.

`probing.describe` gives a `Description`, `probing.dry_run` a `DryRun`, and `probing.train` a
`Training`. Each survives `msgspec.to_builtins` and `msgspec.convert`.
"""

import base64
from typing import Annotated

from msgspec import Meta, Struct, field

SIGNATURE = "reward_fn(obs, action, env_reward, terminated, truncated, info, memory)"
PROBE_EPISODES, FINAL_EPISODES = 500, 3_000
LONGEST_CODE = 20_000  # In bytes.

# These come from a sandbox, so each has its bounds.
Word = Annotated[str, Meta(max_length=200, pattern=r"^[^\x00]*$")]
Text = Annotated[str, Meta(max_length=20_000, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Meta(ge=0, le=10**12)]
Reward = Annotated[float, Meta(ge=-1e30, le=1e30)]


class CannotProbe(Exception):
    """The release or the sandbox is at fault, so another function would fare no better."""


class Target(Struct, frozen=True):
    """Which of a release's environments is probed, and what a function is shown of it."""

    variant: str = ""  # The first, unless it is named.
    hide_event_text: bool = False


class Description(Struct):
    """What whoever writes a shaping function has to know."""

    id: Word
    rules: Text
    # What `obs` and `action` hold, in words.
    observation: Text
    action: Text
    # Each field of `info`, and what it holds.
    info: Annotated[dict[Word, Text], Meta(max_length=200)]
    step_limit: Count
    has_success: bool
    # Whether the environment itself pays, or charges, on most steps.
    is_dense: bool

    @property
    def is_sparse(self) -> bool:
        """The paper's thresholds mean something only here. Elsewhere the return's trend is used."""
        return self.has_success and not self.is_dense


class Episodes(Struct):
    """One entry in each list for each episode, in the order in which they ended."""

    # By the environment alone. All false where it has no success signal.
    success: list[bool] = []
    shaped: list[Reward] = []
    unshaped: list[Reward] = []
    length: list[Count] = []

    def __post_init__(self) -> None:
        if not len(self.success) == len(self.shaped) == len(self.unshaped) == len(self.length):
            raise ValueError("The lists differ in length")

    def __len__(self) -> int:
        return len(self.success)

    def extend(self, later: "Episodes") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).extend(getattr(later, name))


class Misreading(Struct):
    """An `info` field, or an action, that the function names and the environment lacks."""

    name: Word
    line: Count


class DryRun(Struct):
    """The function on random play, with no training."""

    # Why the function could not be run to the end, with its line. Empty if it could.
    problem: Text = ""
    episodes: Episodes = field(default_factory=Episodes)
    # What each episode's bonus comes to when its steps are taken again, with `memory` kept.
    repeated: list[Reward] = []
    invented_fields: Annotated[list[Misreading], Meta(max_length=20)] = []
    invented_actions: Annotated[list[Misreading], Meta(max_length=20)] = []


class Animation(Struct):
    """One episode of the trained policy, as an animated PNG that the hub itself encoded."""

    png: bytes
    width: int
    height: int
    # Of the whole episode. A long one is shown in part.
    steps: int
    success: bool

    @property
    def url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


class Training(Struct):
    # Why the function stopped the run, with its line. The episodes are then those before it.
    problem: str = ""
    episodes: Episodes = field(default_factory=Episodes)
    steps: int = 0
    cpu_seconds: float = 0
    # None where the environment cannot be drawn.
    animation: Animation | None = None
