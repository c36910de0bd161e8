"""`rollyard publish`."""

import contextlib
import json
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, cast

import click
from rich.console import Console

from rollyard import _jobs, _packing, _terminal
from rollyard._environments import Reference
from rollyard._http import Api
from rollyard.errors import HubError, NoCredentials

VERIFIERS = ["exact", "numeric", "choice", "regex", "math", "code", "judge"]
ANSWER_FORMS = ["label", "text", "from-0", "from-1", "any"]


def _column(flag: str, help: str, *field: str, multiple: bool = False) -> Callable[[Any], Any]:
    return click.option(flag, *field, metavar="COLUMN", multiple=multiple, help=help)


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--name", default="", help="Defaults to the package's own, else the file's name.")
@click.option("--version", default="", help="Defaults to the package's own, else 0.1.0.")
@click.option("--private", is_flag=True, help="Hide the environment from other users.")
@_terminal.json_option
@_column("--prompt", "A table's prompt column. This and the next four are detected if not given.")
@_column("--answer", "Its answer column.")
@_column("--split", "Its split column, or - for none.")
@_column("--context", "A column to show before the prompt, or -. Repeatable.", multiple=True)
@_column("--choices", "A column of options, or -. Repeatable.", multiple=True)
@click.option("--verifier", type=click.Choice(VERIFIERS), help="Defaults to exact.")
@click.option("--held-out", metavar="SPLIT", multiple=True, help="A split to hold out. Repeatable.")
@_column("--private-column", "A column to hide. Repeatable.", "private_columns", multiple=True)
@_column("--public-column", "One to show, whatever its name.", "public_columns", multiple=True)
@click.option("--public-split", "public_splits", multiple=True, help="One to hold out no longer.")
@click.option("--answer-form", type=click.Choice(ANSWER_FORMS), help="How the answers are written.")
@click.option("--case-sensitive", is_flag=True, default=None, help="For exact and regex.")
@click.option("--tolerance", type=click.FloatRange(0), help="How far off numeric lets one be.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The answers' decimal mark.")
@_column("--tests", "For code: the hidden tests. Detected if not given.")
@click.option("--judge", metavar="MODEL", help="For judge: one of the owner's models.")
@click.option("--instructions", help="For judge: what it should look for.")
@click.option("--encoding", help="Such as cp1250 or shift_jis.")
@click.option("--delimiter", help="One character, or tab.")
@click.option("--quoted/--no-quoted", default=None, help='Whether " encloses cells.')
@click.option("--sheet", help="The sheet of a workbook, or the key of a JSON object.")
@click.option("--header-row", type=click.IntRange(0), help="From 1, or 0 for no header.")
@click.option("--skip-incomplete", is_flag=True, default=None, help="Leave out half-empty rows.")
@click.option("--system-prompt", help="A table's system prompt.")
@click.option("--description", help="A table's line in the catalogue.")
def publish(
    path: Path, name: str, version: str, private: bool, as_json: bool, **table: Any
) -> None:
    """Upload an environment, and wait for its build.

    PATH is a folder, an archive, a wheel or a table of tasks. The options after --json are for a
    table.
    """
    console = _terminal.console()
    result: dict[str, Any] = {"environment": name or None, "version": version or None}
    try:
        api = Api()
        with console.status("Uploading"), _archive(path) as file:
            fields = {"name": name, "version": version, "private": private}
            fields |= {key: value for key, value in table.items() if value is not None}
            release = api.request("POST", "releases", data=fields, files={"file": file})
        result = {key: release[key] for key in ("environment", "version")}
        result["url"] = api.url + release["page"]
        result["error"] = _jobs.follow(api, release["job"], console)
        if not (result["error"] or release["private"]):
            console.print(f"{release['environment']} is public. --private would hide it.")
        if not result["error"]:
            result["held_back"] = _mention_audit(api, release, console)
    except (HubError, NoCredentials, OSError) as error:
        result["error"] = _terminal.printable(str(error))
    result["status"] = "failed" if result["error"] else "ready"
    if as_json:
        click.echo(json.dumps(result))
    elif result["error"]:
        click.secho(f"Error: {result['error']}", fg="red", err=True)
    else:
        click.echo(f"{result['environment']}@{result['version']} is ready: {result['url']}")
    sys.exit(1 if result["error"] else 0)


@contextlib.contextmanager
def _archive(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.is_dir():
        with tempfile.TemporaryFile() as packed:
            _packing.pack(path, packed)
            yield f"{path.resolve().name}.zip", packed
    elif path.name == "rollyard.toml":  # All that a library's content needs.
        with tempfile.TemporaryFile() as packed:
            with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                archive.write(path, path.name)
            packed.seek(0)
            yield f"{path.absolute().parent.name}.zip", packed
    else:
        with path.open("rb") as file:
            yield path.name, file


def _mention_audit(api: Api, release: dict[str, Any], console: Console) -> str | None:
    """Return why the release is held back, if it is."""
    name = f"{release['environment']}@{release['version']}"
    try:
        report = api.request("GET", f"{Reference.parse(name).route}/audit")
    except HubError:  # An older hub has no audits, and the publish has succeeded either way.
        return None
    if report["status"] in ("queued", "running"):
        console.print(f"A {report['audit']['depth']} audit follows: {api.url}{report['page']}")
    if report["held_back"]:
        console.print(report["held_back"], style="yellow")
    return cast(str | None, report["held_back"])
