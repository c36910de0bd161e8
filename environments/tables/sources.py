"""A table's file as its readers see it, and what they make of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from environments.manifest import Tasks

MOST_NOTES = 12
MOST_COLUMNS = 1000
LARGEST_ROW = 4 * 1024 * 1024

# Where an option is in the manifest, unless that is under [tasks] by the same name.
_KEYS = {"verifier": "verifier.kind", "decimal": "verifier.decimal", "tests": "verifier.tests"}
_FLAGS = {"quoted": "--no-quoted", "private": "--private-column", "public": "--public-column"}


class BadTable(Exception):
    """What is wrong and where, and the option that settles it, if one does."""

    def __init__(self, cause: str, option: str = "") -> None:
        super().__init__(cause)
        self.option = option


def hint(option: str) -> str:
    if not option:
        return ""
    flag = _FLAGS.get(option, f"--{option.replace('_', '-')}")
    key = _KEYS.get(option, f"tasks.{option}")
    return f"Mend the file, or settle it with {flag} ({key} in rollyard.toml)."


class Row(NamedTuple):
    place: str  # Where a person would look for it, such as "Row 7".
    cells: dict[str, Any]  # Text, or lists and objects of text.
    split: str = ""  # Where its file, sheet or key names one.


class Notes(list[str]):
    """What was decided without being asked, for the author to check."""

    def add(self, text: str) -> None:
        if len(self) < MOST_NOTES and text not in self:
            self.append(text)


@dataclass
class Source:
    path: Path
    tasks: Tasks
    notes: Notes = field(default_factory=Notes)
    # What the reader found.
    sheets: list[str] = field(default_factory=list)
    has_semicolons: bool = False
