"""What the REST door's requests may hold."""

from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct, field

from episodes.configuration import Overrides
from episodes.shapes import Action, Call, Json, ModelName, Turn
from episodes.worlds.names import WorldName

LARGEST_GROUP = 1024

Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class NewEpisode(Struct, forbid_unknown_fields=True):
    environment: str
    split: str
    index: int
    variant: str | None = None
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    config: Overrides = field(default_factory=Overrides)
    world: WorldName | None = None
    secrets: dict[str, str] = {}
    model: ModelName = ""
    id: UUID | None = None


class NewGroup(NewEpisode, kw_only=True):
    size: Annotated[int, Meta(ge=1, le=LARGEST_GROUP)]
    # Where it reports its rewards.
    curriculum: UUID | None = None
    step: Count | None = None

    def __post_init__(self) -> None:
        if (self.curriculum is None) != (self.step is None):
            raise ValueError("Give both `curriculum` and `step`, or neither")


class NewStep(Struct, forbid_unknown_fields=True):
    seq: Count
    text: str | None = None
    calls: Annotated[list[Call], Meta(max_length=256)] = []
    tool: Annotated[str, Meta(max_length=1000)] | None = None
    input: Json | None = None
    turn: Turn | None = None

    def __post_init__(self) -> None:
        if self.tool is not None and self.calls:
            raise ValueError("Give `calls`, or `tool` as short for one call, but not both")
        if self.tool is None and self.input is not None:
            raise ValueError("`input` needs a `tool`")
        if self.tool is None and self.text is None and not self.calls:
            raise ValueError("A step needs `text`, `calls` or a `tool`")

    @property
    def action(self) -> Action:
        calls = self.calls if self.tool is None else [Call(self.tool, self.input or {})]
        return Action(self.text, calls, self.turn)


class Closing(Struct, forbid_unknown_fields=True):
    # What broke on the client's side. The episode then fails, and is not graded.
    error: Annotated[str, Meta(min_length=1, max_length=2_000)] | None = None
    source: Literal["client", "model"] = "client"
    kind: Literal["exception", "timeout"] = "exception"
    # A limit of the client's stopped it, so it is truncated and not abandoned.
    truncated: bool = False


class NewReplay(Struct, forbid_unknown_fields=True):
    secrets: dict[str, str] = {}


class NewBranch(Struct, forbid_unknown_fields=True):
    steps: Count
    secrets: dict[str, str] = {}
    model: ModelName = ""
    id: UUID | None = None
