"""Does a training run learn to call a tool, and to answer from its result?

python -m benchmarks.training_tools
"""

from pathlib import Path

import click

from benchmarks.hosted import runs

SAFE = Path(__file__).with_name("hosted") / "safe"
SETTINGS = {
    "steps": 10,
    "batch_size": 2,
    "group_size": 8,
    "learning_rate": 3e-4,
    "lora_rank": 8,
    "harness": {"max_tokens": 28, "max_turns": 2, "temperature": 1},
}
GAIN = 0.3


@click.command()
@click.option("--seed", "seeds", multiple=True, default=[0], help="It may be repeated.")
@runs.threads_option
def main(seeds: tuple[int, ...], threads: int) -> None:
    gains = []
    with runs.hub(threads) as hub:
        environment = hub.publish(SAFE)
        print("| Seed | Held out, before | After |\n|--:|--:|--:|")
        for seed in seeds:
            run = hub.train(environment, SETTINGS | {"seed": seed})
            gains.append(run["after"] - run["before"])
            print(f"| {seed} | {run['before']:.2f} | {run['after']:.2f} |", flush=True)
    if min(gains) < GAIN:
        raise click.ClickException(f"A run gained less than {GAIN}.")


if __name__ == "__main__":
    main()
