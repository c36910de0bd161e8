"""Wait for a job at a terminal."""

import time

from rich.console import Console

from rollyard import _terminal
from rollyard._http import Api

PATIENCE_SECONDS = 30


def follow(api: Api, job_id: str, console: Console) -> str | None:
    """Print a job's log as it grows, and return its error."""
    cursor = 0
    with console.status("Waiting for a worker") as status:
        while True:
            job = api.patiently(f"jobs/{job_id}?after={cursor}", PATIENCE_SECONDS)
            cursor = job["cursor"]
            console.print(_terminal.printable(job["log"]), end="", style="dim")
            if job["status"] not in ("queued", "running"):
                return _terminal.printable(job["error"]) or None
            if job["stage"]:
                status.update(job["stage"].replace("[", "\\["))
            time.sleep(0.2)
