"""What the hub tells a runner on its command line."""

from dataclasses import dataclass, field
from typing import Literal

APP = "/app"  # Where a release's files are.


@dataclass
class Orders:
    mode: Literal["command", "describe", "serve", "probe"]
    memory_mb: int
    isolate: bool = True
    group_fd: int | None = None

    # For `command`.
    command: list[str] = field(default_factory=list)

    # For `describe` and `serve`.
    format: str = ""
    entry: str = ""
    preload: bool = True
    listener_fd: int | None = None
    episode_memory_mb: int = 0
    disk_mb: int = 64
    processes: int = 64
    output_bytes: int = 0
    idle_seconds: float = 0
    orphan_seconds: float = 0
