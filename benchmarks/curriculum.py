"""Train a simulated learner with each curriculum strategy, and compare it with random sampling.

OPENBLAS_NUM_THREADS=1 python -m benchmarks.curriculum
python -m benchmarks.curriculum --worlds others --seeds 5
python -m benchmarks.curriculum --hub     (through the hub at ROLLYARD_URL, with ROLLYARD_TOKEN)
"""

import contextlib
import os
from functools import partial

import click
import httpx
import numpy as np

from benchmarks.learning import worlds
from benchmarks.learning.choosers import Control, InProcess, OnHub
from benchmarks.learning.runs import Maker, Outcome, run
from training.curriculum.scheduling.scheduler import STRATEGIES

SETS = {"targets": worlds.TARGETS, "others": worlds.OTHERS, "unseen": worlds.UNSEEN}


@click.command()
@click.option("--worlds", "chosen", type=click.Choice([*SETS, *worlds.WORLDS]), multiple=True)
@click.option("--strategy", "strategies", type=click.Choice([*STRATEGIES]), multiple=True)
@click.option("--seeds", type=click.IntRange(2), default=10, show_default=True)
@click.option("--hub", is_flag=True, help="Ask a running hub, which keeps a curriculum per run.")
def main(chosen: tuple[str, ...], strategies: tuple[str, ...], seeds: int, hub: bool) -> None:
    with _client() if hub else contextlib.nullcontext() as client:
        chooser = partial(OnHub, client) if client else InProcess
        makers = {name: partial(chooser, name) for name in strategies or STRATEGIES}
        click.echo("| World | Strategy | Variance | Environments | Flat groups | Skill |")
        click.echo("|---|---|--:|--:|--:|--:|")
        for name in (name for each in chosen or ["targets"] for name in SETS.get(each, [each])):
            control = _runs(name, Control, seeds)
            for strategy, make in makers.items():
                click.echo(f"| {name} | {strategy} | {_cells(_runs(name, make, seeds), control)} |")


def _client() -> httpx.Client:
    url, token = os.environ.get("ROLLYARD_URL"), os.environ.get("ROLLYARD_TOKEN")
    if not url or not token:
        raise click.UsageError("--hub needs ROLLYARD_URL and ROLLYARD_TOKEN.")
    return httpx.Client(base_url=url, headers={"X-API-Key": token})


def _runs(world: str, make: Maker, seeds: int) -> list[Outcome]:
    return [run(worlds.WORLDS[world], make, seed) for seed in range(seeds)]


def _cells(outcomes: list[Outcome], control: list[Outcome]) -> str:
    """Variance and skill are gains over the control. Skill's error is of differences by seed."""
    mean, base = (Outcome._make(np.mean(each, axis=0)) for each in (outcomes, control))
    gains = np.array([a.skill - b.skill for a, b in zip(outcomes, control, strict=True)])
    skill = f"{gains.mean():+.2f} ± {gains.std(ddof=1) / np.sqrt(len(gains)):.2f}"
    variance = mean.variance / base.variance - 1
    return f"{variance:+.0%} | {mean.environments:.1f} | {mean.flat:.1%} | {skill}"


if __name__ == "__main__":
    main()
