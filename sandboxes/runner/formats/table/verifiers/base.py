from collections.abc import Callable
from typing import NamedTuple

from ..choices import Choice
from ..rules import Rules

# Whether one reading of a reply is right.
Check = Callable[[str], bool]


class Verifier(NamedTuple):
    # Makes the check for one answer. Raises `BadTask` where no reply could ever pass it.
    expect: Callable[[str, list[Choice], Rules], Check]
    # What it accepts, for an author choosing one, and what the tool tells the player.
    summary: str
    advice: str
    requirements: tuple[str, ...] = ()
    # Run once in the template, so that no episode pays for an import.
    warm_up: Callable[[], object] = lambda: None
