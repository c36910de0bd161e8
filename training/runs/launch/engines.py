"""Where a run's engine listens, and the built-in engine's command."""

import sys
from pathlib import Path
from typing import NamedTuple, Self

import httpx

from inference import hosted
from nodes import addresses
from training.runs.launch import variables
from training.runs.launch.processes import Program
from training.runs.models import Run


class Endpoint(NamedTuple):
    host: str
    port: int
    url: str
    key: str

    @classmethod
    def on(cls, host: str) -> Self:
        port = addresses.free_port(host)
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
        return cls(host, port, url, hosted.new_key(url))

    def is_ready(self) -> bool:
        headers = {"Authorization": f"Bearer {self.key}"}
        try:
            with httpx.Client(timeout=2, trust_env=False, verify=False) as plain:  # It has no TLS.
                health = f"{self.url.removesuffix('/v1')}/health"
                return plain.get(health, headers=headers).is_success
        except httpx.HTTPError:
            return False


def builtin(run: Run, folder: Path, endpoint: Endpoint) -> Program:
    """It and the trainer take turns, so each has all of the run's threads."""
    threads = variables.threads() * run.processes
    command = [
        *(sys.executable, "-P", "-m", "rollyard", "model", "serve", str(folder / "base")),
        *("--served-as", run.base, "--load-from", str(folder / "weights")),
        *("--host", endpoint.host, "--port", str(endpoint.port)),
        *("--device", "cpu", "--threads", str(threads), "--quiet"),
    ]
    given = variables.for_computing(folder, [], variables.PYTHON)
    return Program("engine", command, given | {"ROLLYARD_ENGINE_KEY": endpoint.key})
