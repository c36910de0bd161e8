"""`rollyard yank`."""

import json
import re
from urllib.parse import quote

import click

from rollyard import _terminal
from rollyard._http import Api


@click.command()
@click.argument("release", metavar="OWNER/NAME@VERSION")
@click.option("--reason", default="", help="Shown to whoever still uses the release.")
@click.option("--undo", is_flag=True, help="Put a yanked release back.")
@_terminal.json_option
def yank(release: str, reason: str, undo: bool, as_json: bool) -> None:
    """Keep a release from all but those who name its version."""
    if not (match := re.fullmatch(r"([^/@]+)/([^/@]+)@([^/@]+)", _terminal.printable(release))):
        raise click.UsageError("Name the release in full, as in acme/quiz@1.0.")
    if undo == bool(reason):
        raise click.UsageError("Give either --reason or --undo.")
    path = "environments/{}/{}/releases/{}/yank".format(*map(quote, match.groups()))
    api = Api()
    body = {"reason": _terminal.printable(reason)}
    result = api.request("DELETE", path) if undo else api.request("POST", path, json=body)
    if as_json:
        keys = "environment", "version", "yanked_at", "yank_reason"
        click.echo(json.dumps({key: result[key] for key in keys}))
    else:
        state = "no longer yanked" if undo else "yanked"
        click.echo(f"{result['environment']}@{result['version']} is {state}.")
