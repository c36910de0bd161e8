"""`rollyard diff`."""

import json
from collections.abc import Iterator
from typing import Any

import click

from rollyard import _environments, _terminal
from rollyard._http import Api

Json = dict[str, Any]

SECTIONS = ("manifest", "splits", "tools", "dependencies")
COLOURS = {"+": "green", "-": "red", "~": "yellow", "@": "cyan"}


@click.command()
@click.argument("environment", metavar="ENV", type=_environments.Reference.parse)
@click.argument("before", metavar="[FROM]", default="")
@click.argument("after", metavar="[TO]", default="")
@_terminal.json_option
def diff(environment: _environments.Reference, before: str, after: str, as_json: bool) -> None:
    """Show what changed between two versions of an environment.

    TO defaults to the release that ENV names, and FROM to the one before TO.
    """
    api = Api()
    found = api.request("GET", f"{environment.route}/diff", params={"from": before, "to": after})
    if as_json:
        click.echo(json.dumps(found))
        return
    for line in _terminal.printable("\n".join(_lines(found))).split("\n"):
        click.secho(line, fg=COLOURS.get(line[:1]))


def _lines(found: Json) -> Iterator[str]:
    yield f"{found['environment']}, from {found['from']} to {found['to']}"
    for section in filter(found.get, SECTIONS):
        yield f"\n{section.capitalize()}"
        yield from map(_change, found[section])
    if found["files"] is None:
        yield "\nOnly writers see which files changed: they hold answers or held-out tasks."
    elif not found["files"]:
        yield "\nThe files are the same."
    else:
        yield from map(_file, found["files"])
    if found["files_left_out"]:
        yield f"\n{found['files_left_out']:,} more files differ."


def _change(change: Json) -> str:
    sign = {"added": "+", "removed": "-", "changed": "~"}[change["status"]]
    values = {"+": [change["after"]], "-": [change["before"]]}.get(
        sign, [change["before"], change["after"]]
    )
    if isinstance(values[0], dict):  # A tool's whole schema is in --json.
        return f"{sign} {change['name']}"
    shown = " -> ".join(json.dumps(value, ensure_ascii=False) for value in values)
    return f"{sign} {change['name']}: {shown}"


def _file(file: Json) -> str:
    path, status = file["path"], file["status"]
    heading = f"\n{status.capitalize()} {path}. {file['note']}".rstrip()
    if not file["diff"]:
        return heading
    old = "/dev/null" if status == "added" else f"a/{path}"
    new = "/dev/null" if status == "removed" else f"b/{path}"
    return f"{heading}\n--- {old}\n+++ {new}\n{file['diff']}".removesuffix("\n")
