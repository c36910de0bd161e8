"""`python -m tests.promises.pin` records what the public surface has gained, unless it has lost."""

import json
import subprocess
import sys
from pathlib import Path

from tests.promises.surface import facts

PINS = Path(__file__).with_name("pins")
SURFACES = (
    *("cli", "errors", "exports", "manifest", "metrics"),
    *("openapi", "package", "pages", "protocols", "settings"),
)


def current():
    command = [sys.executable, "-m", "tests.promises.surface"]
    printed = subprocess.run(command, cwd=PINS.parents[2], stdout=subprocess.PIPE, check=True)
    return {name: facts.loads(text) for name, text in json.loads(printed.stdout).items()}


def pinned(name, folder=PINS):
    path = folder / f"{name}.txt"
    return facts.loads(path.read_text()) if path.exists() else {}


def record(surfaces, folder=PINS):
    """Gives the breaks. If there is one, nothing is written."""
    breaks = [
        f"{name}: {each}"
        for name, surface in surfaces.items()
        for each in facts.breaks(pinned(name, folder), surface)
    ]
    if not breaks:
        folder.mkdir(exist_ok=True)
        for name, surface in surfaces.items():
            (folder / f"{name}.txt").write_text(facts.dumps(surface))
    return breaks


if __name__ == "__main__":
    if breaks := record(current()):
        sys.exit("\n".join(["Nothing was recorded, since programs would break:", *breaks]))
