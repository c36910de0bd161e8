"""From a model's files to a package that is safe to build.

A build has the network while it installs. So the model has no say in what is installed or how:
the hub writes the requirements and the manifest, and takes no file that an installer would read.
"""

import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

from accounts.names import normalise
from environments import manifest as manifests
from environments.manifest import MANIFEST, BadManifest
from environments.uploads.formats import DEFAULT_ENTRY
from workshop import replies
from workshop.drafting.listings import Files
from workshop.replies import Problem

SDK = "ors-sdk==0.1.0"
MOST_FILES = 20
LONGEST_STEP_SECONDS = 10
MOST_STEPS = 200
LONGEST_NAME = 48
KEYS = (
    *("name", "version", "description", "task_type", "tags", "tasks.private", "tasks.held_out"),
    *("harness.system_prompt", "harness.max_steps", "harness.step_timeout"),
    *("verifier.range", "verifier.total", "state.clock"),
)

_FILE_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}\.(py|json|csv)")
_SHADOWED = {*sys.stdlib_module_names, "ors", "pydantic", "setup", "sitecustomize", "usercustomize"}
# Models add these from habit. The hub writes its own.
_IGNORED = ("readme.md", "requirements.txt")


class Packed(NamedTuple):
    files: Files
    # What the model would call it. It is left out of the manifest, since the hub has the last word.
    name: str


def pack(files: Files, dependencies: list[str], readme: str) -> Packed:
    """Raises `Problem`."""
    files = {name: text for name, text in files.items() if name.lower() not in _IGNORED}
    _check_files(files)
    table = _manifest(files[MANIFEST])
    name = re.sub(r"[^a-z0-9-]", "", normalise(table.pop("name", "").rpartition("/")[2]))
    table.pop("version", None)
    own = {
        MANIFEST: tomlkit.dumps(table | {"format": "ors", "downloads": "none"}),
        "requirements.txt": "".join(f"{line}\n" for line in (SDK, *dependencies)),
        "README.md": readme,
    }
    return Packed(files | own, normalise(name[:LONGEST_NAME]).strip("-"))


def _check_files(files: Files) -> None:
    if len(files) > MOST_FILES:
        raise Problem(f"There are {len(files)} files, and {MOST_FILES} is the most.")
    for name in files.keys() - {MANIFEST}:
        if not _FILE_NAME.fullmatch(name) or name.removesuffix(".py") in _SHADOWED:
            raise Problem(
                f"The file {name!r} is not allowed. Beside {MANIFEST} there may be .py, .json and "
                ".csv files with plain lower-case names, in no folder, and not named like a "
                "library. To remove it, send it with an empty block."
            )
    for name in (DEFAULT_ENTRY, MANIFEST):
        if name not in files:
            raise Problem(f"There is no {name}. Put it in a fenced block, under `### {name}`.")
    for name, text in files.items():
        if name.endswith(".py"):
            replies.require_python(text, name)


def _manifest(text: str) -> dict[str, Any]:
    try:
        table = manifests.parse_toml(MANIFEST, text.encode())
        if refused := [key for key in _keys(table) if key not in KEYS]:
            allowed = ", ".join(KEYS)
            raise Problem(f"{MANIFEST} may not set {refused[0][:80]}. It may set {allowed}.")
        read = manifests.read({MANIFEST: text.encode()})
    except BadManifest as error:
        raise Problem(str(error)) from None
    if read.verifier.range is None:
        raise Problem(f"{MANIFEST} must declare verifier.range, whose top is a success.")
    table["harness"] = table.get("harness", {}) | {
        "max_steps": min(read.harness.max_steps, MOST_STEPS),
        "step_timeout": min(read.harness.step_timeout, LONGEST_STEP_SECONDS),
    }
    return table


def _keys(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        yield from (f"{key}.{inner}" for inner in value) if isinstance(value, dict) else [key]
