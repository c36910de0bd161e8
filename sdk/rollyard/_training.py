"""Follow a training run at a terminal, and say how it stands."""

import sys
import time
from collections.abc import Iterator
from typing import Any, NoReturn

import click
from rich.console import Console

from rollyard import _terminal
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

UNDER_WAY = "scheduled", "queued", "running"
SECONDS_BETWEEN_LOOKS = 1
# A run goes on through an upgrade of its hub.
PATIENCE_SECONDS = 600


def wait(api: Api, run: Json, as_json: bool) -> NoReturn:
    """Ctrl-C leaves it running, since hours of training should not hang on a terminal."""
    try:
        _follow(api, run, _terminal.console())
    except KeyboardInterrupt:
        click.echo(f"\nThe run goes on. To stop it: rollyard training cancel {run['id']}", err=True)
    run = api.request("GET", f"training/{run['id']}")
    show(api, run, as_json)
    sys.exit(run["status"] != "succeeded")


def show(api: Api, run: Json, as_json: bool) -> None:
    facts = {} if as_json else dict(_facts(api, run))
    _terminal.print_result(run | {"url": page(api, run)}, facts, as_json)


def page(api: Api, run: Json) -> str:
    return f"{api.url}{run['page']}"


def _follow(api: Api, run: Json, console: Console) -> None:
    cursor, said = 0, ""
    while True:
        # The run is read first, so one that has ended never comes with less than its whole log.
        run = api.patiently(f"training/{run['id']}", PATIENCE_SECONDS)
        log, cursor = _log_after(api, run, cursor)
        console.print(_terminal.printable(log), end="")
        if run["status"] not in UNDER_WAY:
            return
        if run["waiting"] not in ("", said):
            console.print(_terminal.printable(said := run["waiting"]), style="yellow")
        time.sleep(SECONDS_BETWEEN_LOOKS)


def _log_after(api: Api, run: Json, cursor: int) -> tuple[str, int]:
    try:
        job = api.patiently(f"jobs/{run['job']}?after={cursor}", PATIENCE_SECONDS)
    except HubError as error:
        if error.status == 404:  # The owner's readers see a run, but only its writers the log.
            return "", cursor
        raise
    return job["log"], job["cursor"]


def _facts(api: Api, run: Json) -> Iterator[tuple[str, str]]:
    yield "Id", run["id"]
    yield "Name", f"{run['owner']}/{run['name']}"
    yield "Status", run["status"]
    yield "Waiting", run["waiting"]
    yield "Error", run["error"]
    yield "Warnings", " ".join(run["warnings"])
    yield "Base", run["base"]
    yield "Environments", ", ".join(run["environments"])
    yield "Steps", f"{run['steps_done']:,} of {run['plan']['steps']:,}"
    yield "Held out", _held_out(run)
    yield "Leaderboard", " ".join(f"{api.url}/benchmarks/{id}/" for id in run["benchmarks"])
    if checkpoint := run["checkpoint"]:
        command = f"rollyard training download {run['id']} DIR"
        yield "Checkpoint", f"After {checkpoint['steps']:,} steps. To get it: {command}"
    yield "Page", page(api, run)


def _held_out(run: Json) -> str:
    if not run["benchmarks"]:
        return "Not evaluated"
    return ", ".join(f"{run[at]:.4g} {at}" for at in ("before", "after") if run[at] is not None)
