"""The processor time and memory that each strategy needs, without HTTP or storage.

python -m benchmarks.learning.speed
python -m benchmarks.learning.speed --each 5000 --steps 40 --sparse
"""

import multiprocessing
import os
import resource
import time
from statistics import median

import click
import numpy as np
from scipy import sparse

from benchmarks.learning.learner import unit
from training.curriculum.scheduling.scheduler import STRATEGIES, Scheduler
from training.curriculum.scheduling.shapes import Observation, Order, Pool, Vectors

BATCH, GROUP, AT_ONCE = 64, 8, 1000


@click.command()
@click.option("--environments", type=click.IntRange(1), default=51, show_default=True)
@click.option("--each", type=click.IntRange(1), default=50, show_default=True, help="Tasks.")
@click.option("--steps", type=click.IntRange(20), default=2000, show_default=True)
@click.option("--sparse", "text", is_flag=True, help="Vectors shaped like those of text.")
@click.option("--strategy", "strategies", type=click.Choice([*STRATEGIES]), multiple=True)
def main(environments: int, each: int, steps: int, text: bool, strategies: tuple[str, ...]) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in a hub.
    click.echo(f"| Strategy | Setup | Step {steps // 10} | Step {steps} | Slowest | Peak | State |")
    click.echo("|---|--:|--:|--:|--:|--:|--:|")
    for strategy in strategies or STRATEGIES:
        # A process each, so that the peak of memory is that strategy's own.
        with multiprocessing.get_context("spawn").Pool(1) as process:
            click.echo(process.apply(_row, (strategy, environments, each, steps, text)))


def _row(strategy: str, environments: int, each: int, steps: int, text: bool) -> str:
    rng, tasks = np.random.default_rng(0), environments * each
    vectors = (
        (_terms(tasks, 200, 100_000, rng), _terms(tasks, 40, 400, rng))
        if text
        else (_dense(tasks, 101, rng), _dense(tasks, 70, rng))
    )
    pool = Pool(np.arange(tasks) // each, *vectors, np.full((environments, 2), np.nan))
    began = time.process_time()
    scheduler = Scheduler(strategy, pool, 0)
    setup = time.process_time() - began
    times, near = _play(scheduler, steps, rng), max(steps // 40, 2)
    early, late = (median(times[end - near : end]) for end in (steps // 10, steps))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    state = sum(part.nbytes for part in scheduler.state().values()) / 2**20
    speed = f"{setup:.2f} s | {early:.1f} ms | {late:.1f} ms | {max(times):.0f} ms"
    return f"| {strategy} | {speed} | {peak:.0f} MB | {state:.2f} MB |"


def _play(scheduler: Scheduler, steps: int, rng: np.random.Generator) -> list[float]:
    rate = rng.beta(0.5, 0.5, len(scheduler.pool.environment))
    allowed, times = np.ones(len(rate), bool), []
    news: list[Observation] = []
    for step in range(steps):
        began = time.process_time()
        scheduler.observe(news)
        tasks = [pick.task for pick in scheduler.choose(Order(step, BATCH, allowed)).picks]
        scheduler.selected(step, tasks)
        times.append(1000 * (time.process_time() - began))
        rewards = (rng.binomial(4, rate[tasks, None], (BATCH, GROUP)) / 4).tolist()
        news = [Observation(step, task, tuple(r)) for task, r in zip(tasks, rewards, strict=True)]
    return times


def _dense(tasks: int, width: int, rng: np.random.Generator) -> Vectors:
    vectors = np.empty((tasks, width), np.float32)
    for rows in np.array_split(vectors, tasks // AT_ONCE + 1):
        rows[:] = unit(rng.gamma(0.3, 1, rows.shape))
    return vectors


def _terms(tasks: int, terms: int, width: int, rng: np.random.Generator) -> Vectors:
    """Each row has one term from each of so many bands, which widen as terms get rarer."""
    edges = np.arange(terms + 1) + np.geomspace(1, width - terms, terms + 1).astype(int)
    columns = np.empty((tasks, terms), np.int32)
    for rows in np.array_split(columns, tasks // AT_ONCE + 1):
        rows[:] = rng.integers(edges[:-1], edges[1:], rows.shape)
    parts = _dense(tasks, terms, rng).ravel(), columns.ravel(), np.arange(tasks + 1) * terms
    return sparse.csr_matrix(parts, (tasks, width))


if __name__ == "__main__":
    main()
