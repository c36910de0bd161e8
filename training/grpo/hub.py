"""A training run, as its trainer sees it through the public API."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct

from rollyard import HubError, _credentials
from rollyard._client import retries
from rollyard._client.clients import RETRY_SECONDS
from rollyard._http import Api
from training.plans import Plan
from training.reports import StepReport

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


class File(Struct):
    name: str
    size: int
    sha256: str


class Checkpoint(Struct):
    steps: int
    files: list[File]


class Run(Struct):
    id: str
    base: str
    revision: str | None
    plan: Plan
    environments: list[str]
    curriculum: str
    model: str
    checkpoint: Checkpoint | None


class Evaluation(Struct):
    steps: int
    status: str
    score: float | None


class Hub:
    """Each of these requests is safe to repeat, and so outlasts a restart of the gateway."""

    def __init__(self, run: str) -> None:
        self._api = Api(_credentials.find(None, None))
        self._path = f"training/{run}"
        self.run = msgspec.convert(self._ask("GET", self._path), Run)

    def begin(self, steps: int, weights: str) -> None:
        self._ask("POST", f"{self._path}/weights", {"steps": steps, "weights": weights})

    def report(self, step: StepReport) -> None:
        self._ask("POST", f"{self._path}/steps", step)

    def has_unhealthy_release(self) -> bool:
        """Asking has the hub judge each afresh."""
        releases = (each.partition("@") for each in self.run.environments)
        paths = (f"environments/{name}/health?version={quote(at)}" for name, _, at in releases)
        return any(self._ask("GET", path)["status"] == "unhealthy" for path in paths)

    def evaluate(self, steps: int, weights: str) -> None:
        self._ask("POST", f"{self._path}/evaluations", {"steps": steps, "weights": weights})

    def evaluation(self, steps: int) -> Evaluation | None:
        listed = _outlast(lambda: self._api.every(f"{self._path}/evaluations"))
        found = msgspec.convert(listed, list[Evaluation])
        return next((each for each in found if each.steps == steps), None)

    def upload(self, steps: int, name: str, source: Path) -> None:
        def send() -> None:
            with source.open("rb") as file:
                self._api.request("PUT", self._file(steps, name), content=file)

        _outlast(send)

    def add(self, checkpoint: Checkpoint) -> None:
        self._ask("POST", f"{self._path}/checkpoints", checkpoint)

    def download(self, steps: int, name: str, target: Path) -> None:
        def receive() -> None:
            with self._api.stream("GET", self._file(steps, name)) as reply, target.open("wb") as to:
                to.writelines(reply.iter_bytes())

        _outlast(receive)

    def _file(self, steps: int, name: str) -> str:
        return f"{self._path}/checkpoints/{steps}/files/{quote(name)}"

    def _ask(self, method: str, path: str, body: object = None) -> Any:
        return _outlast(lambda: self._api.request(method, path, json=msgspec.to_builtins(body)))


def _outlast(attempt: Callable[[], Result]) -> Result:
    backoff = None
    while True:
        try:
            return attempt()
        except HubError as error:
            if error.status and error.status not in retries.PASSING_STATUSES:
                raise
            if backoff is None:
                logger.warning("%s Trying again, for up to %d s.", error.detail, RETRY_SECONDS)
                backoff = retries.Backoff(RETRY_SECONDS)
            if (rest := backoff.rest()) is None:
                raise
        time.sleep(rest)
