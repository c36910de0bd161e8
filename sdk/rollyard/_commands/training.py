"""`rollyard training`."""

import json
from pathlib import Path
from typing import Any
from uuid import UUID

import click

from rollyard import _checkpoints, _jobs, _terminal, _training
from rollyard._commands.options import count_option, given, id_argument
from rollyard._commands.schedules import schedule
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

_steps_option = count_option("--steps", "The checkpoint after so many. Defaults to the newest.")


@click.group(commands=[schedule])
def training() -> None:
    """Steer training runs, and fetch their checkpoints."""


@training.command("list")
@_terminal.json_option
def list_runs(as_json: bool) -> None:
    """List your runs and your organisations', the newest first."""
    _terminal.print_list(
        Api().every("training"),
        ("id", "name", "status", "steps_done"),
        "No runs yet. `rollyard train` starts one.",
        as_json,
    )


@training.command()
@_terminal.json_option
def queue(as_json: bool) -> None:
    """List the runs that wait, and why each does."""
    _terminal.print_list(
        Api().every("training/queue"), ("run", "owner", "waiting"), "No run waits.", as_json
    )


@training.command()
@_terminal.json_option
def devices(as_json: bool) -> None:
    """List the workers' GPUs and CPU slots."""
    _terminal.print_list(
        Api().every("training/devices"),
        ("node", "kind", "number", "name", "state"),
        "No worker offers a device. `rollyard doctor` says why, on its machine.",
        as_json,
    )


@training.command()
@id_argument
@_terminal.json_option
def show(id: UUID, as_json: bool) -> None:
    """Show where a run stands."""
    _training.show(api := Api(), api.request("GET", f"training/{id}"), as_json)


@training.command()
@id_argument
@_terminal.json_option
def watch(id: UUID, as_json: bool) -> None:
    """Print a run's log until it ends or pauses."""
    _training.wait(api := Api(), api.request("GET", f"training/{id}"), as_json)


def _steering(name: str, help: str) -> None:
    @training.command(name, help=help)
    @id_argument
    @_terminal.json_option
    def steer(id: UUID, as_json: bool) -> None:
        _training.show(api := Api(), api.request("POST", f"training/{id}/{name}"), as_json)


_steering("pause", "Have a run store a checkpoint, and give up its devices.")
_steering("resume", "Put a paused run back in the queue.")
_steering("cancel", "End a run now. Its checkpoints stay.")


@training.command("set")
@id_argument
@click.option("--priority", type=int, metavar="N", help="Among its owner's runs. Higher is sooner.")
@click.option("--urgent/--no-urgent", default=None, help="For operators: before all others' runs.")
@_terminal.json_option
def set_priority(id: UUID, as_json: bool, **options: int | None) -> None:
    """Change a run's place in the queue."""
    if not (wanted := given(options)):
        raise click.UsageError("Name something to change, such as --priority 10.")
    found = _jobs.ask(Api(), f"training/{id}/priority", json=wanted)
    said = f"Its priority is {found['priority']}{', and it is urgent' * found['urgent']}."
    click.echo(json.dumps(found) if as_json else said)


@training.command()
@id_argument
@_terminal.json_option
def delete(id: UUID, as_json: bool) -> None:
    """Delete an ended run and its checkpoints. Its episodes and evaluations stay."""
    Api().request("DELETE", f"training/{id}")
    _terminal.print_deleted(id, as_json)


@training.command()
@id_argument
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@_steps_option
@_terminal.json_option
def download(id: UUID, folder: Path, steps: int | None, as_json: bool) -> None:
    """Download a checkpoint into a new or empty folder. Hugging Face can load it."""
    route = _checkpoint_route(api := Api(), id, steps)
    found = api.request("GET", route)
    files = [file for file in found["files"] if not file["name"].startswith(_checkpoints.STATE)]
    _checkpoints.download(api, route, files, folder)
    result = {"steps": found["steps"], "folder": str(folder), "files": len(files)}
    said = f"The weights after {found['steps']:,} steps are in {folder}."
    click.echo(json.dumps(result) if as_json else said)


@training.command()
@id_argument
@_steps_option
@click.option("--name", help="Defaults to the name that its scores have on leaderboards.")
@click.option("--url", help="Where you will serve it. Defaults to the built-in engine's address.")
@click.option("--served-as", metavar="ID", help="Its name there.")
@_terminal.json_option
def register(id: UUID, steps: int | None, as_json: bool, **options: str | None) -> None:
    """Register a checkpoint as a model, and say how to serve it."""
    route = _checkpoint_route(api := Api(), id, steps)
    made = api.request("POST", f"{route}/model", json=given(options))
    commands = "\n".join(f"  {command}" for command in made["commands"])
    said = f"Registered {made['model']}, at {made['url']}. To serve it there:\n\n{commands}"
    click.echo(json.dumps(made) if as_json else _terminal.printable(said))


def _checkpoint_route(api: Api, id: UUID, steps: int | None) -> str:
    if steps is None:
        if not (newest := api.request("GET", f"training/{id}")["checkpoint"]):
            raise HubError(404, "not_found", "The run has stored no checkpoint.")
        steps = newest["steps"]
    return f"training/{id}/checkpoints/{steps}"
