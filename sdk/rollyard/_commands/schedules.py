"""`rollyard training schedule`."""

from typing import Any
from uuid import UUID

import click

from rollyard import _terminal
from rollyard._commands.options import id_argument
from rollyard._http import Api

Json = dict[str, Any]

ROUTE = "training/schedules"


@click.group()
def schedule() -> None:
    """Steer the schedules that `rollyard train --cron` made."""


@schedule.command("list")
@_terminal.json_option
def list_schedules(as_json: bool) -> None:
    """List yours and your organisations'."""
    _terminal.print_list(
        Api().every(ROUTE),
        ("id", "name", "cron", "timezone", "next_at", "problem"),
        "No schedules yet. `rollyard train --cron` makes one.",
        as_json,
    )


@schedule.command()
@id_argument
@_terminal.json_option
def pause(id: UUID, as_json: bool) -> None:
    """Make no further runs. One that it has made goes on."""
    show(Api().request("POST", f"{ROUTE}/{id}/pause"), as_json)


@schedule.command()
@id_argument
@_terminal.json_option
def resume(id: UUID, as_json: bool) -> None:
    """Make runs again, from its next time."""
    show(Api().request("POST", f"{ROUTE}/{id}/resume"), as_json)


@schedule.command()
@id_argument
@_terminal.json_option
def delete(id: UUID, as_json: bool) -> None:
    """Delete a schedule. Its runs stay."""
    Api().request("DELETE", f"{ROUTE}/{id}")
    _terminal.print_deleted(id, as_json)


def show(found: Json, as_json: bool) -> None:
    facts = {
        "Schedule": found["id"],
        "Name": f"{found['owner']}/{found['name']}",
        "When": f"{found['cron']} ({found['timezone']})",
        "Next run": found["next_at"] or "None while it is paused",
        "Problem": found["problem"],
    }
    _terminal.print_result(found, facts, as_json)
