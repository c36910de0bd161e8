"""A hub of its own that trains on the CPU, and runs on it by the public API."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import httpx

from benchmarks import servers

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENDED = ("succeeded", "failed", "cancelled", "paused")

Json = dict[str, Any]

threads_option = click.option("--threads", default=1, help="For the engine and the trainer.")


class TrainingHub:
    def __init__(self, server: servers.Server, http: httpx.Client, folder: Path) -> None:
        self.server, self.http, self.folder = server, http, folder

    def publish(self, package: Path) -> str:
        servers.publish(self.server, package, package.name)
        return f"admin/{package.name}"

    def get(self, path: str, **query: Any) -> Any:
        return self.http.get(path, params=query).raise_for_status().json()

    def start(self, environment: str, settings: Json) -> Json:
        wanted = {"environments": [environment], "base": BASE, "gpus": 0} | settings
        response = self.http.post("training", json=wanted)
        if response.is_error:
            raise click.ClickException(response.text)
        return dict(response.json())

    def follow(self, run: Json, seconds: float = 10) -> Iterator[Json]:
        """The run, whenever it has done another step, and once more when it has succeeded."""
        done = 0
        while (run := self.get(f"training/{run['id']}"))["status"] not in ENDED:
            if run["steps_done"] > done:
                done = run["steps_done"]
                yield run
            time.sleep(seconds)
        if run["status"] != "succeeded":
            raise click.ClickException(
                f"The run is {run['status']}: {run['error'] or run['waiting']}"
            )
        yield run

    def steps(self, run: Json) -> list[Json]:
        return list(self.get(f"training/{run['id']}/steps")["results"])

    def train(self, environment: str, settings: Json) -> Json:
        """To its end, showing each step's mean reward."""
        shown, started = 0, self.start(environment, settings)
        for run in self.follow(started):
            for step in self.steps(run)[shown:]:
                print(
                    environment, f"step {step['step']}:", step["metrics"]["reward"], file=sys.stderr
                )
                shown += 1
        evaluations = self.get(f"training/{run['id']}/evaluations")["results"]
        if any(each["status"] != "complete" for each in evaluations):
            raise click.ClickException(f"An evaluation is not complete: {evaluations}")
        return run


@contextlib.contextmanager
def hub(threads: int) -> Iterator[TrainingHub]:
    settings = {"ROLLYARD_TRAINING_THREADS": str(threads)}
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.empty_hub(Path(folder), **settings) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{server.port}/api/v1/", headers=server.headers, timeout=120
        ) as http,
    ):
        yield TrainingHub(server, http, Path(folder))
