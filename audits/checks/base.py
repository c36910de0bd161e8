"""What a check is."""

from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass

from audits.findings import Place, Severity
from audits.lab import Lab, Trial


@dataclass
class Found:
    """Everyone who sees the release reads its words, so they quote no answer and no argument."""

    severity: Severity
    detail: str
    remedy: str
    # The first few are stored, so the most telling come first.
    proofs: list[Trial]
    tried: int
    # The tasks that it was seen on, where those are not simply its proofs'.
    places: list[Place] | None = None
    # Whether the defect lies in those tasks, which then go into quarantine.
    is_local: bool = False


# One way to look for a defect. It raises `Skipped` if it has nothing to try.
Method = Callable[[Lab], AsyncIterator[Found]]


def listed(names: Iterable[str], most: int = 4, by: str = "and") -> str:
    *first, last = list(dict.fromkeys(names))[:most]
    return f"{', '.join(first)} {by} {last}" if first else last
