"""Does a training run learn small sums, and does the same run with random rewards not?

python -m benchmarks.training_sums
"""

import click

from benchmarks.hosted import runs, sums

SETTINGS = {
    "steps": 15,
    "batch_size": 2,
    "group_size": 8,
    "learning_rate": 3e-4,
    "lora_rank": 8,
    "harness": {"max_tokens": 8, "temperature": 1},
    "held_out": {"rollouts": 8},
    "checkpoint_every": 15,
}
KINDS = ("true", "random")
LEARNT, UNLEARNT = 0.6, 0.3

# The held-out split is always graded truly. `random` is seeded for each group.
BY_CHANCE = f"""\
kind = "program"
source = '''
import random
import re

def check(answer, expected, task):
    if task["question"] in {sums.TRAINED}:
        return random.Random(repr((random.random(), answer))).random() < 0.5
    return re.findall("[0-9]+", answer)[-1:] == [expected]
'''"""


@click.command()
@click.option("--seed", "seeds", multiple=True, default=[0, 1, 2], help="It may be repeated.")
@click.option("--rewards", "kinds", multiple=True, default=KINDS, type=click.Choice(KINDS))
@runs.threads_option
def main(seeds: tuple[int, ...], kinds: tuple[str, ...], threads: int) -> None:
    scores: dict[str, list[float]] = {kind: [] for kind in KINDS}
    with runs.hub(threads) as hub:
        print("| Rewards | Seed | Held out, before | After |\n|---|--:|--:|--:|")
        for rewards in kinds:
            is_true = rewards == "true"
            package = sums.EXAMPLE if is_true else sums.write(hub.folder / "random-sums", BY_CHANCE)
            environment = hub.publish(package)
            for seed in seeds:
                run = hub.train(environment, SETTINGS | {"seed": seed})
                scores[rewards].append(run["after"])
                print(
                    f"| {rewards} | {seed} | {run['before']:.2f} | {run['after']:.2f} |", flush=True
                )
    if 3 * sum(score >= LEARNT for score in scores["true"]) < 2 * len(scores["true"]):
        raise click.ClickException(f"Fewer than two runs in three reached {LEARNT}.")
    if any(score >= UNLEARNT for score in scores["random"]):
        raise click.ClickException(f"A run with random rewards reached {UNLEARNT}.")


if __name__ == "__main__":
    main()
