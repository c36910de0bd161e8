"""A step through the hub against a step of plain TRL, for the same model, batch and lengths.

python -m benchmarks.training_speed
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from datetime import datetime
from typing import NamedTuple

import click
import psutil

from benchmarks.hosted import runs, sums
from benchmarks.hosted.runs import Json, TrainingHub

LIMIT = 1.3
# A reply earns 1 if its length is even. Hardly any group is then flat, which would spare the
# hub its update and not TRL.
VERIFIER, EVEN = 'kind = "regex"', r"(?:[\s\S]{2})*"
HEADER = """\
| A step | Plain TRL | Rollyard | Ratio (range) |
|---|--:|--:|--:|"""


class Cost(NamedTuple):
    """Means, without the first step, which warms up."""

    seconds: float
    cpu: float
    length: float


def through_hub(hub: TrainingHub, environment: str, plan: Json) -> tuple[Cost, list[Json]]:
    """The CPU time is that of the hub, its sandboxes, the engine and the trainer."""
    # The last step is followed by a checkpoint and the processes' end, so it is one more.
    wanted = plan | {"steps": plan["steps"] + 1, "held_out": False, "checkpoint_every": 1000}
    spent: dict[int, float] = {}
    for run in hub.follow(hub.start(environment, wanted), seconds=0.5):
        spent.setdefault(run["steps_done"], _cpu(hub.server.process))
    steps = hub.steps(run)[:-1]
    began, ended = (datetime.fromisoformat(steps[at]["created_at"]) for at in (0, -1))
    first, last = min(spent), max(done for done in spent if done <= len(steps))
    cost = Cost(
        seconds=(ended - began).total_seconds() / (len(steps) - 1),
        cpu=(spent[last] - spent[first]) / (last - first),
        length=statistics.mean(step["metrics"]["length"] for step in steps[1:]),
    )
    return cost, steps


def plain(prompts: list[list[int]], plan: Json, threads: int) -> Cost:
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1"}
    ran = subprocess.run(
        [sys.executable, "-m", "benchmarks.hosted.plain"],
        input=json.dumps({"base": runs.BASE, "prompts": prompts, "plan": plan}),
        env=os.environ | quiet | {"OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
    )
    if ran.returncode:
        raise click.ClickException(ran.stderr)
    found = json.loads(ran.stdout.splitlines()[-1])
    first, *later = found["readings"]
    seconds, cpu = ((end - start) / len(later) for start, end in zip(first, later[-1], strict=True))
    return Cost(seconds, cpu, statistics.mean(found["lengths"][1:]))


def prompts_of(hub: TrainingHub, steps: list[Json]) -> list[list[int]]:
    """The very ids that the hub sampled from."""
    prompts = []
    for group in (group for step in steps for group in step["groups"]):
        export = hub.http.get("recordings/export.jsonl", params={"group": group}).raise_for_status()
        sequence = json.loads(export.content.splitlines()[0])
        prompts.append(sequence["token_ids"][: sequence["loss_mask"].index(1)])
    return prompts


def _cpu(root: psutil.Process) -> float:
    total = 0.0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])  # With that of its children that have ended.
    return total


def _row(label: str, theirs: tuple[float, ...], ours: tuple[float, ...]) -> float:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    ratio = statistics.median(ratios)
    figures = f"{statistics.median(theirs):.1f} | {statistics.median(ours):.1f}"
    print(f"| {label} | {figures} | {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}) |")
    return ratio


@click.command()
@click.option("--rounds", default=3, help="Each is a run of the hub's, then one of TRL's.")
@click.option("--steps", default=5, type=click.IntRange(min=3))
@click.option("--max-tokens", default=8)
@runs.threads_option
def main(rounds: int, steps: int, max_tokens: int, threads: int) -> None:
    # The learning rate is too low to change the replies' lengths.
    plan: Json = {"steps": steps, "batch_size": 2, "group_size": 8, "learning_rate": 1e-7}
    plan |= {"lora_rank": 8, "harness": {"max_tokens": max_tokens, "temperature": 1}}
    ours, theirs, flat = [], [], []
    with runs.hub(threads) as hub:
        environment = hub.publish(sums.write(hub.folder / "even", VERIFIER, EVEN))
        for seed in range(rounds):
            cost, taken = through_hub(hub, environment, plan | {"seed": seed})
            ours.append(cost)
            flat += [step["metrics"]["flat_share"] for step in taken[1:]]
            theirs.append(plain(prompts := prompts_of(hub, taken), plan | {"seed": seed}, threads))
    print(HEADER)
    labels = ["Seconds", "CPU seconds", "Tokens in a reply"]
    columns = zip(labels, zip(*theirs, strict=True), zip(*ours, strict=True), strict=True)
    ratio, *_ = [_row(*column) for column in columns]
    print(f"\nTokens in a prompt: {len(prompts[0])}. Flat groups: {statistics.mean(flat):.0%}.")
    if ratio > LIMIT:
        raise click.ClickException(f"A step takes more than {LIMIT} times as long as TRL's.")


if __name__ == "__main__":
    main()
