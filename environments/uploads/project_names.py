"""What a package may be called on an index, where its name competes with every other.

Environments that pip never sees are free of these rules: a table may well be called `math`.
"""

import re
import sys

from accounts.names import normalise
from rollyard import HubError

STANDARD_LIBRARY = frozenset(normalise(name.strip("_")) for name in sys.stdlib_module_names)
PROHIBITED = (
    *("rollyard", "rollyard-hub", "openreward", "ors-sdk"),
    *("pip", "python", "setuptools", "uv", "wheel"),
    "requirements-txt",  # What `pip install requirements.txt` asks for.
)


def check(name: str, neighbours: list[str]) -> None:
    """The neighbours are the names that the same index has already."""
    if name in neighbours:
        return
    if name in STANDARD_LIBRARY:
        raise _refused(f"{name!r} is a module of Python's standard library.")
    if name in PROHIBITED:
        raise _refused(f"{name!r} is reserved.")
    for other in (*PROHIBITED, *neighbours):
        if _look(other) == _look(name):
            raise _refused(f"{name!r} looks too much like {other!r}.")


def _look(name: str) -> str:
    return re.sub("[li]", "1", name.replace("-", "").replace("o", "0"))


def _refused(reason: str) -> HubError:
    return HubError(400, "bad_name", reason, "Give the package another name, and build it again.")
