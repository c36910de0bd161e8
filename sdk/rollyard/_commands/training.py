"""`rollyard training`."""

import json
from pathlib import Path
from typing import Any
from uuid import UUID

import click

from rollyard import _checkpoints, _credentials, _terminal, _training
from rollyard._commands.schedules import schedule
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

_id_argument = click.argument("id", type=click.UUID)
_steps_option = click.option(
    "--steps",
    type=click.IntRange(1),
    metavar="N",
    help="The checkpoint after so many. Defaults to the newest.",
)


@click.group(commands=[schedule])
def training() -> None:
    """Steer the runs that `rollyard train` started, and fetch what they made."""


@training.command("list")
@_terminal.json_option
def list_runs(as_json: bool) -> None:
    """List your runs and your organisations', the newest first."""
    _terminal.print_list(
        _api().every("training"),
        ("id", "name", "status", "steps_done"),
        "No runs yet. `rollyard train` starts one.",
        as_json,
    )


@training.command()
@_terminal.json_option
def queue(as_json: bool) -> None:
    """List the runs that wait, and why each does."""
    _terminal.print_list(
        _api().every("training/queue"), ("run", "owner", "waiting"), "No run waits.", as_json
    )


@training.command()
@_terminal.json_option
def devices(as_json: bool) -> None:
    """List the workers' GPUs and CPU slots."""
    _terminal.print_list(
        _api().every("training/devices"),
        ("node", "kind", "number", "name", "state"),
        "No worker offers a device. `rollyard doctor` says why, on its machine.",
        as_json,
    )


@training.command()
@_id_argument
@_terminal.json_option
def show(id: UUID, as_json: bool) -> None:
    """Show where a run stands."""
    _training.show(api := _api(), api.request("GET", f"training/{id}"), as_json)


@training.command()
@_id_argument
@_terminal.json_option
def watch(id: UUID, as_json: bool) -> None:
    """Print a run's log until it ends or pauses."""
    _training.wait(api := _api(), api.request("GET", f"training/{id}"), as_json)


def _steering(name: str, help: str) -> None:
    @training.command(name, help=help)
    @_id_argument
    @_terminal.json_option
    def steer(id: UUID, as_json: bool) -> None:
        _training.show(api := _api(), api.request("POST", f"training/{id}/{name}"), as_json)


_steering("pause", "Have a run store a checkpoint, and give up its devices.")
_steering("resume", "Put a paused run back in the queue.")
_steering("cancel", "End a run now. Its checkpoints stay.")


@training.command()
@_id_argument
@_terminal.json_option
def delete(id: UUID, as_json: bool) -> None:
    """Delete a run that has ended, with its checkpoints. Its episodes and evaluations stay."""
    _api().request("DELETE", f"training/{id}")
    _terminal.print_deleted(id, as_json)


@training.command()
@_id_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@_steps_option
@_terminal.json_option
def download(id: UUID, folder: Path, steps: int | None, as_json: bool) -> None:
    """Download a checkpoint into a new or empty folder, in the Hugging Face layout."""
    route = _checkpoint_route(api := _api(), id, steps)
    found = api.request("GET", route)
    files = [file for file in found["files"] if not file["name"].startswith(_checkpoints.STATE)]
    _checkpoints.download(api, route, files, folder)
    result = {"steps": found["steps"], "folder": str(folder), "files": len(files)}
    said = f"The weights after {found['steps']:,} steps are in {folder}."
    click.echo(json.dumps(result) if as_json else said)


@training.command()
@_id_argument
@_steps_option
@click.option("--name", help="Defaults to the name that its scores have on leaderboards.")
@click.option("--url", help="Where you will serve it. Defaults to the built-in engine's address.")
@click.option("--served-as", metavar="ID", help="Its name there.")
@_terminal.json_option
def register(id: UUID, steps: int | None, as_json: bool, **options: str | None) -> None:
    """Register a checkpoint as a model, and print the commands that serve it."""
    wanted = {name: value for name, value in options.items() if value is not None}
    route = _checkpoint_route(api := _api(), id, steps)
    made = api.request("POST", f"{route}/model", json=wanted)
    commands = "\n".join(f"  {command}" for command in made["commands"])
    said = f"Registered {made['model']}, at {made['url']}. To serve it there:\n\n{commands}"
    click.echo(json.dumps(made) if as_json else _terminal.printable(said))


def _api() -> Api:
    return Api(_credentials.find())


def _checkpoint_route(api: Api, id: UUID, steps: int | None) -> str:
    if steps is None:
        if not (newest := api.request("GET", f"training/{id}")["checkpoint"]):
            raise HubError(404, "not_found", "The run has stored no checkpoint.")
        steps = newest["steps"]
    return f"training/{id}/checkpoints/{steps}"
