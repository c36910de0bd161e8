"""Packages that are a manifest, and little else."""

import json

from tests.formats.conformance import PACKAGES

# Gymnasium's and TextArena's fixtures list the same, and so share one build.
GAMES = (PACKAGES / "corridor" / "requirements.txt").read_text().split()


def package(folder, format, entry, more="", **files):
    folder.mkdir(exist_ok=True)
    manifest = f'format = "{format}"\nentry = "{entry}"\ndependencies = {json.dumps(GAMES)}\n{more}'
    (folder / "rollyard.toml").write_text(manifest)
    for name, source in files.items():
        (folder / f"{name}.py").write_text(source)
    return folder
