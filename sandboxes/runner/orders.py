"""What the hub tells a runner on its command line."""

from dataclasses import dataclass, field
from typing import Any, Literal

APP = "/app"  # Where a release's files are.
TMP = "/tmp"  # Also the home folder.
# In a container: what those two are filled from, and the socket of its keeper.
ORIGINALS = {APP: "/rollyard/app", TMP: "/rollyard/tmp"}
DOOR = "/rollyard/door"
# Names the folder of the HTTP responses that the build recorded.
RESPONSES_VARIABLE = "ROLLYARD_RESPONSES"
# Starts a line of a load's log that names what it wanted from the network.
NOT_REACHED = "Out of the sandbox's reach: "


@dataclass
class Orders:
    mode: Literal["command", "describe", "fetch", "serve", "shape", "probe"]
    memory_mb: int
    isolate: bool = True
    # An engine has made the sandbox, and the runner can make no other.
    contained: bool = False
    group_fd: int | None = None

    # For `command`.
    command: list[str] = field(default_factory=list)

    # For `describe`, `fetch`, `serve` and `shape`.
    format: str = ""
    entry: str = ""
    # For the format's own use.
    options: dict[str, Any] = field(default_factory=dict)
    # What the making of a split's tasks is seeded from, besides its name.
    salts: dict[str, str] = field(default_factory=dict)
    # The moment at which the clock stands, in ISO 8601. With none, it is the real one.
    clock: str | None = None
    preload: bool = True
    # TMP starts with what the build fetched, and its responses are replayed.
    has_downloads: bool = False
    # Imported even where the author's code is not, if they are installed.
    libraries: list[str] = field(default_factory=list)
    listener_fd: int | None = None
    episode_memory_mb: int = 0
    disk_mb: int = 64
    processes: int = 64
    output_bytes: int = 0
    idle_seconds: float = 0
    orphan_seconds: float = 0
