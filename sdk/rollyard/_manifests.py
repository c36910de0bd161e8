"""The manifest that hosts a framework's own content, or names the format of a package."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple


class Library(NamedTuple):
    entry: str  # An example, where the framework comes with one.
    meaning: str
    dependencies: tuple[str, ...] = ()
    has_test_seeds: bool = False


LIBRARIES = {
    "verifiers": Library("", "The module to load, which may be a dependency's."),
    "openenv": Library("", "The ASGI app, as module:name."),
    "reasoning-gym": Library(
        "leg_counting", 'A generator, several between commas, or "*".', ("reasoning-gym",), True
    ),
    "harbor": Library("", "The folder of tasks."),
    "gymnasium": Library("FrozenLake-v1", "A registered id, or several.", ("gymnasium",), True),
    "textarena": Library("GuessTheNumber-v0", "A single-player game.", ("textarena",), True),
    "envscaler": Library("", 'Both files, as in "environments.json, tasks.json".'),
    "nemo-gym": Library("mcqa", "A resources server.", ("nemo-gym",)),
}


def for_library(name: str, format: str, entry: str, dependencies: Sequence[str]) -> str:
    library = LIBRARIES[format]
    entry = entry or library.entry
    values = {"name": name, "version": "0.1.0", "format": format}
    lines = [f"{key} = {_toml(value)}" for key, value in values.items()]
    detected = "" if entry else " Detected if empty."
    lines.append(f"entry = {_toml(entry)}  # {library.meaning}{detected}")
    named = {re.split(r"[^\w.-]", each)[0] for each in dependencies}
    needed = [each for each in library.dependencies if each not in named]
    lines.append(f"dependencies = {_toml([*needed, *dependencies])}")
    if library.has_test_seeds:
        lines.append("arguments = {}  # Given to the library as keywords.")
        lines += ["", "[tasks]", 'held_out = ["test"]  # Its seeds are then a secret.']
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
