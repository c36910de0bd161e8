"""What the runner asks of every format."""

import socket
from collections.abc import Iterator
from typing import Any, Protocol

from ..wire import Json


class Session(Protocol):
    """One task being played. It raises `Refusal` for the caller's errors; the rest are faults."""

    def prompt(self, form: str) -> list[Json]:
        """The opening, as `messages`, or as the `blocks` of a single one."""

    def step(self, action: Json) -> list[Json]:
        """One message for each call, or one for a turn with none."""

    def first_tools(self) -> Json | None:
        """The tools at the start, where they are not the variant's."""

    def changed_tools(self) -> Json | None:
        """The tools, if they have changed since they were last asked for."""

    def score_group(self, candidates: list[Json]) -> list[Json]: ...

    def wait_for_data(self, connection: socket.socket, /) -> None:
        """Keep the environment's background work going until the next request."""

    def close(self) -> None: ...


class Package(Protocol):
    """A loaded release, made from its entry and options. Forks share it, so it holds no task."""

    def describe(self) -> Iterator[Json]:
        """A record for each variant, followed by one for each task that it lists."""

    def task(self, variant: str, split: str, index: int) -> Json: ...

    def task_to_play(
        self, variant: str, split: str, index: int, listed: Json | None, difficulty: Any
    ) -> tuple[Any, Json]:
        """What `start` should get for this place, and that task as JSON."""

    def start(self, variant: str, task: Any, secrets: Json, toolset: str | None) -> Session: ...

    def encode(self, reply: object, /) -> bytes: ...
