"""`rollyard curriculum`."""

import json
import re
import sys
from collections.abc import Iterator
from typing import Any
from uuid import UUID

import click

from rollyard import _jobs, _terminal
from rollyard._commands.options import count_option, given, id_argument
from rollyard._http import Api

Json = dict[str, Any]

_BLANKS = re.compile(r"\s*")


class Objects(click.Path):
    """A file of JSON objects: one on each line, or a list of them. `-` is standard input."""

    def __init__(self) -> None:
        super().__init__(exists=True, dir_okay=False, allow_dash=True)

    def convert(self, value: Any, *where: Any) -> Any:
        with click.open_file(str(super().convert(value, *where)), "rb") as file:
            content = file.read()
        try:
            values = list(_json_values(content.decode(json.detect_encoding(content))))
        except UnicodeError:
            self.fail(f"{value} is in an unknown encoding. Save it as UTF-8.", *where)
        except (ValueError, RecursionError) as error:
            self.fail(f"{value} is not JSON or JSON Lines: {error}.", *where)
        objects = values[0] if len(values) == 1 and isinstance(values[0], list) else values
        if not objects or not all(isinstance(each, dict) for each in objects):
            self.fail(f"{value} must have JSON objects: one on each line, or a list.", *where)
        return objects


@click.group()
def curriculum() -> None:
    """Have the hub choose the tasks to train on."""


@curriculum.command()
@click.argument("environments", metavar="[ENV]...", nargs=-1)
@count_option("--batch-size", "Tasks in a batch.", required=True)
@click.option("--name", help="What to call it in lists.")
@click.option("--strategy", help="Such as envsched or random. Defaults to the hub's choice.")
@count_option("--seed", "Defaults to 0.", least=0)
@click.option("--phases", type=Objects(), help="JSON, with an object for each phase.")
@click.option("--split", help="Of each ENV. Defaults to its training splits.")
@click.option("--variant", help="Of each ENV. Defaults to all of them.")
@count_option("--limit", "The first N tasks of a split.")
@click.option("--tasks", type=Objects(), help="JSON Lines of outside tasks, in place of any ENV.")
@click.option(
    "--range",
    "ranges",
    type=float,
    nargs=2,
    metavar="LOW HIGH",
    help="The outside tasks' range of reward.",
)
@click.option("--model", metavar="NAME", help="A registered model, to describe the tasks.")
@click.option("--owner", help="An organisation of yours. Defaults to you.")
@_terminal.json_option
def create(environments: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Make a curriculum, and wait until it is ready.

    Its tasks are those of each ENV, or outside ones from --tasks.
    """
    wanted = given(options)
    part = {name: wanted.pop(name) for name in ("split", "variant", "limit") if name in wanted}
    if bool(environments) == ("tasks" in wanted):
        raise click.UsageError("Name environments, as owner/name, or give --tasks. Not both.")
    if part and not environments:
        raise click.UsageError(f"--{next(iter(part))} is for environments, and not for --tasks.")
    if environments:
        wanted["environments"] = [{"environment": name, **part} for name in environments]
    api = Api()
    # Not as `json=`, which raises on a NaN: the hub says where it is.
    made = _prepared(api, _jobs.ask(api, "curricula", content=json.dumps(wanted)))
    _show(api, made, as_json)
    sys.exit(made["status"] != "ready")


@curriculum.command("list")
@_terminal.json_option
def list_curricula(as_json: bool) -> None:
    """List your curricula and your organisations', the newest first."""
    _terminal.print_list(
        Api().every("curricula"),
        ("id", "name", "owner", "status", "steps"),
        "No curricula yet. `rollyard curriculum create` makes one.",
        as_json,
    )


@curriculum.command()
@id_argument
@count_option("--step", "That step's tasks and rewards.", least=0)
@_terminal.json_option
def show(id: UUID, step: int | None, as_json: bool) -> None:
    """Show where a curriculum stands. This never makes a batch."""
    api = Api()
    if step is None:
        _show(api, api.request("GET", f"curricula/{id}"), as_json)
    else:
        _show_batch(api.request("GET", f"curricula/{id}/batches/{step}"), as_json)


@curriculum.command()
@id_argument
@count_option("--step", "Defaults to the next.", least=0)
@_terminal.json_option
def batch(id: UUID, step: int | None, as_json: bool) -> None:
    """Ask for a batch. The same step always gives the same one."""
    api = Api()
    step = api.request("GET", f"curricula/{id}")["steps"] if step is None else step
    _show_batch(api.request("POST", f"curricula/{id}/batches", json={"step": step}), as_json)


@curriculum.command()
@id_argument
@click.argument("groups", metavar="FILE", type=Objects())
@count_option("--step", "The step whose batch they were in.", least=0, required=True)
@_terminal.json_option
def report(id: UUID, groups: list[Json], step: int, as_json: bool) -> None:
    """Report groups that were played elsewhere.

    Each line of FILE is like {"task": "ID", "rewards": [0, 1, null]}, with null for a failure.
    """
    body = json.dumps({"step": step, "groups": groups})
    receipt = Api().request("POST", f"curricula/{id}/results", content=body)
    said = f"Groups accepted: {receipt['accepted']:,}. Known already: {receipt['repeated']:,}."
    click.echo(json.dumps(receipt) if as_json else said)


@curriculum.command()
@id_argument
@_terminal.json_option
def delete(id: UUID, as_json: bool) -> None:
    """Delete a curriculum and its history. Its episodes stay."""
    Api().request("DELETE", f"curricula/{id}")
    _terminal.print_deleted(id, as_json)


def _json_values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (at := _BLANKS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        value, at = decoder.raw_decode(text, at)
        yield value


def _prepared(api: Api, made: Json) -> Json:
    click.echo(f"Preparing {made['task_count']:,} tasks: {_url(api, made)}", err=True)
    _jobs.follow(api, made["job"], _terminal.console())
    prepared: Json = api.patiently(f"curricula/{made['id']}")
    return prepared


def _url(api: Api, found: Json) -> str:
    return f"{api.url}/curricula/{found['id']}/"


def _show(api: Api, found: Json, as_json: bool) -> None:
    begun = [phase for phase in found["phases"] if phase["first_step"] is not None]
    phase = begun and f"{len(begun)} of {len(found['phases'])} {begun[-1].get('name', '')}"
    shown = {
        "Id": found["id"],
        "Name": found["name"],
        "Owner": found["owner"],
        "Status": found["status"],
        "Error": found["error"],
        "Strategy": f"{found['strategy']}, seed {found['seed']}",
        "Tasks": f"{found['task_count']:,}, {found['batch_size']:,} in a batch",
        "Environments": f"{found['environment_count']:,}",
        "Next step": str(found["steps"]),
        "Phase": phase,
        "Page": _url(api, found),
    }
    _terminal.print_result(found | {"url": shown["Page"]}, shown, as_json)


def _show_batch(found: Json, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(found))
        return
    rewards: dict[str, list[str]] = {task["id"]: [] for task in found["tasks"]}
    for result in found.get("results", ()):
        own = ("null" if reward is None else f"{reward:.4g}" for reward in result["rewards"])
        rewards[result["task"]].append(" ".join(own))
    relaxed = f" Relaxed: {', '.join(found['relaxed'])}." * bool(found["relaxed"])
    click.echo(f"Step {found['step']}.{relaxed}", err=True)
    rows = ([t["id"], t["reason"], "\n".join(rewards[t["id"]])] for t in found["tasks"])
    _terminal.print_table(("task", "reason", "rewards" * ("results" in found)), rows)
