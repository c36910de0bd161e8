from pathlib import Path
from typing import NamedTuple, Protocol

from sandboxes import runner
from sandboxes.specs import Spec

RUNNER_SOURCE = Path(runner.__file__).parent


class Launch(NamedTuple):
    command: list[str]
    variables: dict[str, str]
    directory: str


class Backend(Protocol):
    isolates: bool

    def launch(self, spec: Spec) -> Launch:
        """How to start the runner that the spec describes."""

    def hand_over(self, folder: Path) -> None:
        """Make a folder's files the sandbox user's own, as writing to or over them requires."""
