"""The trainer's command: one process, or several under torchrun."""

import sys
from pathlib import Path

from jobs import clients
from nodes import addresses
from training.runs.launch import variables
from training.runs.launch.engines import Endpoint
from training.runs.launch.processes import Program
from training.runs.queue.attempts import Attempt

# The other nodes wait for the first to download the base and start its engine.
MEETING_SECONDS = 6 * 3600


def program(attempt: Attempt, folder: Path, endpoint: Endpoint | None, token: str) -> Program:
    """Only the first node has an engine, and only its first process calls that."""
    run = attempt.run
    command = [
        *(sys.executable, "-P", *_torchrun(attempt, folder), "-m", "training.grpo"),
        *(str(run.id), "--folder", str(folder), "--engine", "vllm" if run.gpus else "builtin"),
        *("--engine-url", endpoint.url if endpoint else ""),
    ]
    given = variables.for_computing(folder, attempt.gpus, variables.PYTHON, variables.CACHE)
    own = {
        "ROLLYARD_URL": clients.hub_url(),
        "ROLLYARD_TOKEN": token,
        "ROLLYARD_ENGINE_KEY": endpoint.key if endpoint else "",
    }
    if run.nodes == 1:
        own |= variables.on_interface("lo")
    elif name := addresses.interface_of(addresses.of_worker()):
        # Gloo would go by the host's name, which often means loopback. The operator's choice wins.
        given = variables.on_interface(name) | given
    return Program("trainer", command, given | own)


def _torchrun(attempt: Attempt, folder: Path) -> list[str]:
    run = attempt.run
    if (each := run.gpus or run.processes) == run.nodes == 1:
        return []
    host = attempt.address if run.nodes > 1 else "127.0.0.1"
    return [
        *("-m", "training.runs.launch.rendezvous", f"--nproc-per-node={each}"),
        *(f"--nnodes={run.nodes}", f"--node-rank={attempt.rank}", f"--master-addr={host}"),
        f"--master-port={attempt.port or addresses.free_port(host)}",
        *(f"--rdzv-conf=timeout={MEETING_SECONDS}", f"--log-dir={folder / 'torchrun'}"),
    ]
