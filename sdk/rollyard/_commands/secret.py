"""`rollyard secret`."""

import json
import sys
from urllib.parse import quote

import click

from rollyard import _terminal
from rollyard._http import Api

environment_argument = click.argument("environment", metavar="OWNER/NAME")


@click.group()
def secret() -> None:
    """Manage the secrets that an environment's episodes get."""


@secret.command("set", context_settings={"allow_extra_args": True})
@environment_argument
@click.argument("name")
@_terminal.json_option
def set_secret(environment: str, name: str, as_json: bool) -> None:
    """Store a secret. Its value is asked for, or read from standard input."""
    if "=" in name or click.get_current_context().args:
        raise click.UsageError("Leave the value out, so that no history keeps it. It is asked for.")
    path, api = _path(environment, name), Api()
    value = (
        click.prompt("Value", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    )
    api.request("PUT", path, json={"value": value.removeprefix("\ufeff").rstrip("\r\n")})
    said = f"New episodes of {environment} get {name}."
    click.echo(json.dumps({"environment": environment, "name": name}) if as_json else said)


@secret.command("list")
@environment_argument
@_terminal.json_option
def list_secrets(environment: str, as_json: bool) -> None:
    """List the names. Values are never shown."""
    listed = Api().request("GET", _path(environment))
    lines = (f"{s['name']}\t{s['set_by']}\t{s['set_at']}\n" for s in listed["results"])
    click.echo(json.dumps(listed) + "\n" if as_json else "".join(lines), nl=False)


@secret.command("remove")
@environment_argument
@click.argument("name")
@_terminal.json_option
def remove_secret(environment: str, name: str, as_json: bool) -> None:
    """Remove a secret."""
    Api().request("DELETE", _path(environment, name))
    removed = {"environment": environment, "name": name, "removed": True}
    said = f"New episodes of {environment} no longer get {name}."
    click.echo(json.dumps(removed) if as_json else said)


def _path(environment: str, name: str = "") -> str:
    if environment.count("/") != 1 or "@" in environment:
        raise click.BadParameter("Name the environment as owner/name, with no version.")
    return f"environments/{quote(environment)}/secrets/{quote(name, safe='')}".rstrip("/")
