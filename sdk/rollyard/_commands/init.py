"""`rollyard init`."""

import json
import os
import re
import shlex
from importlib import resources
from pathlib import Path

import click

from rollyard import _manifests, _terminal

STARTERS = resources.files("rollyard") / "_starters"
# So that no tool takes a starter's server.py for a module of this package.
SUFFIX = ".in"


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option(
    "--format",
    type=click.Choice(["ors", "table", *_manifests.LIBRARIES]),
    default="ors",
    show_default=True,
    help="An ORS class, a table of tasks with no code, or a manifest for another framework.",
)
@click.option(
    "--entry", default="", help="What that framework loads, such as a generator or a game."
)
@click.option(
    "--dependency", "dependencies", multiple=True, help="One more to install. Repeatable."
)
@_terminal.json_option
def init(
    folder: Path, format: str, entry: str, dependencies: tuple[str, ...], as_json: bool
) -> None:
    """Write a small environment that publishes and plays as it is."""
    name = _name(folder)
    if format in _manifests.LIBRARIES:
        files = {"rollyard.toml": _manifests.for_library(name, format, entry, dependencies)}
    elif entry or dependencies:
        raise click.UsageError("--entry and --dependency need the --format of another framework.")
    else:
        files = _starter(format, name)
    if taken := [file for file in files if os.path.lexists(folder / file)]:
        raise FileExistsError(f"{folder} already has {', '.join(taken)}. Nothing was written.")
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        with (folder / file).open("x", encoding="utf-8", newline="\n") as target:
            target.write(text)
    if as_json:
        click.echo(json.dumps({"name": name, "folder": str(folder), "files": list(files)}))
    else:
        click.echo(f"Wrote {', '.join(files)}. Publish the folder with:\n")
        click.echo(f"  rollyard publish {shlex.quote(str(folder))}")


def _name(folder: Path) -> str:
    words = re.findall(r"[a-z0-9]+", folder.resolve().name.lower())
    return "-".join(words)[:64].rstrip("-") or "environment"


def _starter(format: str, name: str) -> dict[str, str]:
    sources = sorted((STARTERS / format).iterdir(), key=lambda source: source.name)
    return {
        source.name.removesuffix(SUFFIX): source.read_text("utf-8").replace("{name}", name)
        for source in sources
    }
