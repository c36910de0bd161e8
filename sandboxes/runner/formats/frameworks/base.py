"""The interface that every framework's format is hosted behind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, NamedTuple, Protocol

from ...faults import Mistake, Refusal
from ...wire import Json
from .plays import Play

# One level for all that can be varied, or a level for each by its name.
Difficulty = int | dict[str, int] | None


class Unfit(Mistake):
    """The package cannot be hosted. The message tells its author why."""


class Upload(Protocol):
    """A package as the hub sees it, which runs none of its code."""

    paths: list[str]
    name: str  # That of its pyproject.toml or its metadata, if it has either.
    # The range of versions that it asks for, by each dependency's normalised name.
    requires: dict[str, str]

    def text(self, path: str, most: int = ...) -> str:
        """The start of a file, a megabyte at most. Empty if there is no such file."""

    def allows(self, dependency: str, version: str) -> bool:
        """Whether that version is in the range that it asks for."""


@dataclass
class Plan:
    """What a format fills into a manifest. Lists are added, and the rest yield to the author."""

    entry: str
    dependencies: list[str] = field(default_factory=list)
    python: str = ""
    private: list[str] = field(default_factory=list)
    task_type: str = "other"
    range: tuple[float, float] | None = None
    total: str = "sum"
    max_steps: int | None = None
    step_timeout: float | None = None
    clock: datetime | None = None


@dataclass
class Variant:
    name: str
    # Each split's tasks, or how many of them `Framework.task` can make.
    splits: Mapping[str, Sequence[Json] | int]
    tools: list[Json] = field(default_factory=list)
    # The name of the tool that stands for a turn of text. With none, text is the agent's mistake.
    text_tool: str | None = None
    # What a model is told about its turns of text, beside the prompt.
    text_advice: str = ""
    # The values that each aspect of difficulty goes through, from level 0.
    levels: dict[str, list[object]] = field(default_factory=dict)


class Start(NamedTuple):
    variant: str
    task: Json
    # The split and index. With none the task is a client's own, and may hold anything.
    place: tuple[str, int] | None
    seed: int
    difficulty: Difficulty
    secrets: dict[str, str]


class Framework(ABC):
    """The class answers the hub at an upload. An instance is a release, loaded in its sandbox.

    Episodes are forked from the instance, so it should hold no thread, child or connection.
    """

    # On the package index. A release shows which version of it was installed.
    distribution: ClassVar[str] = ""
    # Those of its dependencies that nothing here would use, and that a build leaves out.
    unneeded: ClassVar[tuple[str, ...]] = ()
    # For its sandboxes. Above all, what keeps it from calling its vendor.
    variables: ClassVar[dict[str, str]] = {}
    # Whether `Play.settle` can grade an episode that is cut short.
    settles: ClassVar[bool] = False

    @classmethod
    def recognises(cls, upload: Upload) -> bool:
        """Whether a package that names no format is in this one."""
        return False

    @classmethod
    @abstractmethod
    def plan(cls, upload: Upload, entry: str) -> Plan:
        """`entry` is the manifest's, and may be empty. Raises `Unfit`."""

    def __init__(self, entry: str, arguments: Json) -> None:
        """Load the release. Raises `Unfit`."""
        self.entry, self.arguments = entry, arguments

    def shape(self, path: str) -> None:
        """Add the bonuses of the shaping function in that file to every reward."""
        raise Unfit("This format takes no shaping function.")

    @abstractmethod
    def variants(self) -> list[Variant]:
        """Asked once, as part of loading."""

    def task(self, variant: str, split: str, index: int, difficulty: Difficulty) -> Json:
        """One task of a split that was given as a count."""
        raise Refusal("This environment lists its tasks, and makes none.")

    def check(self) -> None:  # noqa: B027 (most formats have nothing to add)
        """Raise `Unfit` for what only a trial shows. A build calls it in a fork of its own."""

    @abstractmethod
    def play(self, start: Start) -> Play:
        """Raises `Refusal` for a client's own task that makes no sense."""
