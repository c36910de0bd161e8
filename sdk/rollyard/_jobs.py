"""Start a job from a terminal, and wait for it."""

import time
from collections.abc import Iterator
from typing import Any

import click
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from rollyard import _terminal
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

UNDER_WAY = "queued", "running"
SECONDS_BETWEEN_LINES = 10
WAITING = "Waiting for a worker"


def ask(api: Api, route: str, **request: Any) -> Any:
    """Where the hub checks a command's options, one that it finds invalid is a wrong call too."""
    try:
        return api.request("POST", route, **request)
    except HubError as error:
        if error.status != 422 or not error.code.startswith(("invalid", "unknown_")):
            raise
        raise click.UsageError(_terminal.printable(str(error))) from None


def looks(api: Api, job_id: str) -> Iterator[Json]:
    """The job, each time with what its log has gained, until it has ended."""
    cursor = 0
    while True:
        yield (job := api.patiently(f"jobs/{job_id}?after={cursor}"))
        if job["status"] not in UNDER_WAY:
            return
        cursor = job["cursor"]
        time.sleep(0.2)


def follow(api: Api, job_id: str, console: Console) -> str | None:
    """Print a job's log as it grows, and return its error."""
    with console.status(WAITING) as status:
        for job in looks(api, job_id):
            console.print(_terminal.printable(job["log"]), end="", style="dim")
            status.update(escape(_stage(job)))
    return _terminal.printable(job["error"]) or None


def follow_progress(api: Api, job_id: str, console: Console) -> None:
    """For a job that knows how far it is. Where no bar can be drawn, that is said now and then."""
    said = time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=1)
        for job in looks(api, job_id):
            if job["log"]:
                console.print(_terminal.printable(job["log"]).rstrip("\n"), style="dim")
            progress.update(bar, completed=job["progress"], description=escape(_stage(job)))
            is_due = time.monotonic() > said + SECONDS_BETWEEN_LINES
            if is_due and job["status"] in UNDER_WAY and not console.is_terminal:
                said = time.monotonic()
                console.print(f"{job['progress']:.0%} {_stage(job)}")


def _stage(job: Json) -> str:
    return _terminal.printable(job["stage"]) or (WAITING if job["status"] == "queued" else "")
