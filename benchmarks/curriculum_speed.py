"""A curriculum's step through HTTP and storage, beside the same scheduler in this process.

python -m benchmarks.curriculum_speed
"""

import contextlib
import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import httpx
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks import servers
from benchmarks.learning.choosers import Chooser, InProcess, OnHub
from benchmarks.learning.learner import Learner
from benchmarks.learning.worlds import World
from benchmarks.servers import Server
from training.curriculum.scheduling.scheduler import DEFAULT, STRATEGIES
from training.curriculum.scheduling.shapes import Floats

SMALL, LARGE = World(), World(environments=5100)
# The steps that stand for "at step 200".
WINDOW = 100


class Cost(NamedTuple):
    seconds: float
    # Of the process that schedules.
    cpu: float


class Trainer:
    """Times each batch and its report, and not the learning between them."""

    def __init__(self, chooser: Chooser, learner: Learner, cpu: Callable[[], float]) -> None:
        self.chooser, self.learner, self.cpu = chooser, learner, cpu
        self.costs: list[Cost] = []

    def step(self) -> None:
        step, began = len(self.costs), self._clocks()
        tasks = self.chooser.choose(step)
        choosing = self._clocks() - began
        if len(set(tasks)) != self.learner.world.batch:
            raise RuntimeError(f"Step {step} has {len(set(tasks))} tasks.")
        rewards = self.learner.train(np.array(tasks))
        told = [[None if math.isnan(each) else each for each in row] for row in rewards.tolist()]
        results = dict(zip(tasks, told, strict=True))
        began = self._clocks()
        self.chooser.report(step, results)
        self.costs.append(Cost(*(choosing + self._clocks() - began)))

    def recent(self) -> Cost:
        """Means, so that snapshots count."""
        return Cost(*np.mean(self.costs[-WINDOW:], axis=0))

    def _clocks(self) -> Floats:
        return np.array([time.perf_counter(), self.cpu()])


class Hub:
    def __init__(self, server: Server, http: httpx.Client) -> None:
        self.server, self.http = server, http
        self.gateway = self._find_gateway()

    def trainer(self, strategy: str, world: World) -> Trainer:
        learner = Learner(world, 0)
        chooser = OnHub(self.http, strategy, learner, 0)
        return Trainer(chooser, learner, lambda: sum(self.gateway.cpu_times()[:2]))

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.gateway.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def kill_gateway(self) -> None:
        """The supervisor holds the socket, so a request waits for the next one."""
        self.gateway.kill()
        self.gateway.wait(60)
        self.http.get("/health", timeout=120).raise_for_status()
        self.gateway = self._find_gateway()

    def _find_gateway(self) -> psutil.Process:
        return next(each for each in self.server.process.children() if "gateway" in each.cmdline())


@click.command()
@click.option("--strategy", "strategies", type=click.Choice(list(STRATEGIES)), multiple=True)
@click.option("--steps", type=click.IntRange(0), default=2000, help="At 2,550 tasks. 0 skips it.")
@click.option("--large-steps", type=click.IntRange(0), default=120, help="At 255,000. 0 skips it.")
def main(strategies: Sequence[str], steps: int, large_steps: int) -> None:
    threadpool_limits(1)  # As in a gateway.
    strategies = strategies or (DEFAULT, "envsched")
    beside = "Of that, CPU | In process | Hub to that"
    if steps:
        _head(f"2,550 tasks | Step {steps:,} | To step {steps // 10:,} | p99 | {beside}")
        for strategy in strategies:
            with _hub() as hub:
                click.echo(f"| `{strategy}` | {_long_run(hub, strategy, steps)} |")
    if large_steps:
        _head(f"255,000 tasks | Ready in | Step | Longest | {beside} | After a kill | Peak memory")
        for strategy in strategies:
            with _hub() as hub:
                click.echo(f"| `{strategy}` | {_large_pool(hub, strategy, large_steps)} |")


def _long_run(hub: Hub, strategy: str, steps: int) -> str:
    """A young curriculum and an old one take their last steps in turns, under the same load."""
    old, young = (hub.trainer(strategy, SMALL) for _ in range(2))
    peer = _in_process(strategy, SMALL)
    _in_turns(steps - steps // 10, old, peer)
    _in_turns(steps // 10, old, young, peer)
    early, late, alone = young.recent(), old.recent(), peer.recent()
    p99 = np.quantile([cost.seconds for cost in old.costs], 0.99)
    times = (
        f"{1000 * late.seconds:.0f} ms | {late.seconds / early.seconds:.2f} | {1000 * p99:.0f} ms"
    )
    cpu = f"{1000 * late.cpu:.0f} ms | {1000 * alone.cpu:.0f} ms | {late.cpu / alone.cpu:.1f}"
    return f"{times} | {cpu}"


def _large_pool(hub: Hub, strategy: str, steps: int) -> str:
    began = time.perf_counter()
    trainer = hub.trainer(strategy, LARGE)
    ready = time.perf_counter() - began
    peer = _in_process(strategy, LARGE)
    _in_turns(steps, trainer, peer)
    usual, alone, peak = trainer.recent(), peer.recent(), hub.peak_mb()
    times = f"{ready:.0f} s | {usual.seconds:.2f} s | {max(trainer.costs).seconds:.2f} s"
    cpu = f"{usual.cpu:.2f} s | {alone.cpu:.2f} s | {usual.cpu / alone.cpu:.1f}"
    hub.kill_gateway()
    trainer.step()
    return (
        f"{times} | {cpu} | {trainer.costs[-1].seconds:.1f} s | {max(peak, hub.peak_mb()):,.0f} MB"
    )


def _in_turns(steps: int, *trainers: Trainer) -> None:
    for _ in range(steps):
        for trainer in trainers:
            trainer.step()


def _in_process(strategy: str, world: World) -> Trainer:
    learner = Learner(world, 0)
    return Trainer(InProcess(strategy, learner, 0), learner, time.process_time)


@contextlib.contextmanager
def _hub() -> Iterator[Hub]:
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.empty_hub(Path(folder)) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=server.headers) as http,
    ):
        yield Hub(server, http)


def _head(titles: str) -> None:
    click.echo(f"\n| {titles} |\n|---|{'--:|' * titles.count('|')}")


if __name__ == "__main__":
    main()
