"""What a release offers, as its build found out: variants, with their tools and splits."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from rollyard import HubError

SplitType = Literal["train", "validation", "test"]
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class Tool(Struct):
    """Exactly these keys: one more crashes both ORS clients."""

    name: str
    description: str
    input_schema: dict[str, Any] | None


class TerminalTool(Struct):
    """The tool that gets a turn with text and no calls."""

    name: str
    arg: str | None = None
    description: str = ""


class Tools(Struct):
    tools: list[Tool]
    terminal_tool: TerminalTool | None = None
    supports_score_group: bool | None = None
    message_block_types: list[str] | None = None

    @property
    def hidden_tool(self) -> TerminalTool | None:
        """The terminal tool, unless it is listed too."""
        terminal = self.terminal_tool
        return terminal if terminal and all(t.name != terminal.name for t in self.tools) else None


class Split(Struct):
    name: Name
    type: SplitType
    count: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    # Whether the task file has its list, and whether one task has to be asked of its sandbox.
    listed: bool
    made: bool
    # How many of its first tasks the file has all the same.
    samples: Annotated[int, Meta(ge=0)] = 0

    @property
    def browsable(self) -> int:
        return self.count if self.listed else min(self.samples, self.count)


class Variant(Struct):
    name: Name
    sdk: str
    sdk_version: str
    tools: Tools
    splits: list[Split]
    # The values that each aspect of difficulty goes through, from level 0.
    levels: dict[str, list[Any]] = {}

    def require_levels_for(self, difficulty: int | dict[str, int]) -> None:
        if objection := self.objection_to(difficulty):
            raise HubError(422, "invalid", objection, "Correct `difficulty`, or leave it out.")

    def objection_to(self, difficulty: int | dict[str, int]) -> str | None:
        """One level for all may be above an aspect's highest, which then stays there."""
        if not self.levels:
            return f"{self.name} has no levels of difficulty."
        for aspect, level in {}.items() if isinstance(difficulty, int) else difficulty.items():
            if aspect not in self.levels:
                return f"{self.name} has no {aspect[:60]!r}. It varies {', '.join(self.levels)}."
            if level >= len(self.levels[aspect]):
                return f"The levels of {aspect} go from 0 to {len(self.levels[aspect]) - 1}."
        return None
