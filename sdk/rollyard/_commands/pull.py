"""`rollyard pull`."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import IO

import click
import httpx

from rollyard import _environments, _terminal, _unpacking
from rollyard._http import Api


@click.command()
@click.argument("environment", metavar="ENV", type=_environments.Reference.parse)
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), required=False)
@_terminal.json_option
def pull(environment: _environments.Reference, folder: Path | None, as_json: bool) -> None:
    """Download a release's files into a new or empty folder.

    ENV is owner/name or owner/name@version. DIR defaults to the name.
    """
    folder = folder or Path(environment.name)
    _unpacking.require_vacant(folder)
    api = Api()
    with tempfile.TemporaryFile() as packed:
        with api.stream("GET", f"{environment.route}/archive") as response:
            _download(response, packed)
        count = _unpacking.unpack(packed, folder)
    release = response.headers.get("X-Rollyard-Release", "")
    name, _, version = release.partition("@")
    if as_json:
        found = {"environment": name, "version": version, "folder": str(folder), "files": count}
        click.echo(json.dumps(found | {"digest": response.headers.get("X-Rollyard-Digest")}))
    else:
        # The files need not hold the name, and never say whether the environment is private.
        again = shlex.join(["rollyard", "publish", str(folder), "--name", name, "--version", "NEW"])
        click.echo(_terminal.printable(f"Pulled {release}. To publish a change:\n\n  {again}"))


def _download(response: httpx.Response, target: IO[bytes]) -> None:
    with _terminal.downloading(int(response.headers.get("Content-Length", 0))) as advance:
        for chunk in response.iter_bytes():
            advance(target.write(chunk))
