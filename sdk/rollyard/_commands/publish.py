"""`rollyard publish`."""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import click
from rich.console import Console

from rollyard import _credentials, _packing, _terminal
from rollyard._http import UNREACHABLE, Api
from rollyard.errors import HubError

PATIENCE_SECONDS = 30


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--name", default="", help="Defaults to the package's own, else the file's name.")
@click.option("--version", default="", help="Defaults to the package's own, else 0.1.0.")
@click.option("--private", is_flag=True, help="Hide the environment from other users.")
@_terminal.json_option
def publish(path: Path, name: str, version: str, private: bool, as_json: bool) -> None:
    """Upload a folder or an archive, and wait for its build."""
    console = _terminal.console()
    result: dict[str, Any] = {"environment": name or None, "version": version or None}
    try:
        api = Api(_credentials.find())
        with console.status("Uploading"), _archive(path) as file:
            fields = {"name": name, "version": version, "private": private}
            release = api.request("POST", "releases", data=fields, files={"file": file})
        result = {key: release[key] for key in ("environment", "version")}
        result["url"] = api.url + release["page"]
        result["error"] = _follow(api, release["job"], console)
    except (HubError, _credentials.NoCredentials, OSError) as error:
        result["error"] = str(error)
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
    else:
        with path.open("rb") as file:
            yield path.name, file


def _follow(api: Api, job_id: str, console: Console) -> str | None:
    """Print a job's log as it grows, and return its error."""
    cursor = 0
    with console.status("Waiting for a worker") as status:
        while True:
            job = _patiently(api, f"jobs/{job_id}?after={cursor}")
            cursor = job["cursor"]
            console.print(_terminal.printable(job["log"]), end="", style="dim")
            if job["status"] not in ("queued", "running"):
                return _terminal.printable(job["error"]) or None
            if job["stage"]:
                status.update(job["stage"].replace("[", "\\["))
            time.sleep(0.2)


def _patiently(api: Api, path: str) -> Any:
    """A build outlasts a restart of the hub, so the wait for it does too."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return api.request("GET", path)
        except HubError as error:
            if error.code != UNREACHABLE or time.monotonic() > deadline:
                raise
        time.sleep(1)
