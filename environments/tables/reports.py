"""What the hub asks of the process that reads a table, and what that process answers."""

from msgspec import Struct

from environments.manifest import Manifest


class Request(Struct):
    folder: str
    manifest: Manifest
    memory_mb: int
    seconds: int
    # Where to write the task file, and how large it may grow. A preview writes none.
    target: str = ""
    largest: int = 0


class Problem(Struct):
    detail: str
    hint: str = ""
    option: str = ""


class Progress(Struct, tag=True):
    rows: int


class Report(Struct, tag=True):
    """As much as was found out before the problem, if there is one."""

    manifest: Manifest
    problem: Problem | None = None
    # False where only the first rows were read.
    complete: bool = False
    splits: dict[str, int] = {}
    columns: list[str] = []
    # The columns that are private unless the author says otherwise.
    giveaways: list[str] = []
    sheets: list[str] = []
    notes: list[str] = []
    suggested_verifier: str = ""
    # The first rows, with long cells cut short, and the first prompt as a player gets it.
    rows: list[list[str]] = []
    first_prompt: str = ""
