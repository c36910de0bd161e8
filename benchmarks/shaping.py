"""What probes find, and how fast they are, through a hub's own sandbox.

    python -m benchmarks.shaping [--only table|seeds|dense|speed] [--peer PYTHON]

The peer is a Python that has stable-baselines3 and minigrid.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import django

from benchmarks import servers
from benchmarks.probing import functions
from workshop.shaping import diagnostics
from workshop.shaping.shapes import PROBE_EPISODES, Target, Training

DOOR_KEY = Path(__file__).parent.parent / "examples" / "minigrid" / "door-key"
DENSE = 'format = "gymnasium"\nentry = "Pendulum-v1 CartPole-v1"\n'
PARTS = ("table", "seeds", "dense", "speed")
SEEDS, LONG_RUN = 5, 1_500
PEER_STEPS = 8 * 2048  # Its cost for a step does not change as it goes on.


class Bench:
    def __init__(self, name: str, variant: str = "") -> None:
        from environments.models import Release
        from workshop.shaping import probing

        self.probing, self.target = probing, Target(variant)
        self.release = Release.objects.get(environment__name=name)
        self.description = probing.describe(self.release, self.target)

    def train(self, code: str | None, episodes: int = PROBE_EPISODES, seed: int = 0) -> Training:
        trained = self.probing.train(self.release, code, episodes, seed, self.target, animate=False)
        if trained.problem:
            raise RuntimeError(trained.problem)
        return trained

    def outcome(self, code: str | None) -> list[str]:
        episodes = self.train(code).episodes
        seen = diagnostics.measure(episodes, self.description)
        found = []
        if code:
            tried = self.probing.dry_run(self.release, code, self.target)
            found = diagnostics.of_dry_run(tried, self.description)
        fired = (found, diagnostics.of_training(episodes, self.description))
        return [
            "" if seen.success_rate is None else f"{seen.success_rate:.0%}",
            *(f"{reward:.4g}" for reward in (seen.mean_reward, seen.mean_unshaped)),
            *(", ".join(f"`{each.name}`" for each in some) for some in fired),
        ]


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table() -> None:
    bench = Bench("door-key")
    row("Shaping", "Success", "Mean reward", "Unshaped", "Dry run", "Probe")
    for name, code in functions.ON_DOOR_KEY.items():
        row(name, *bench.outcome(code))


def seeds() -> None:
    bench = Bench("door-key")
    row("Seed", f"Success at {PROBE_EPISODES}", f"At {LONG_RUN:,}", "CPU seconds")
    for seed in range(SEEDS):
        trained = bench.train(functions.GOOD, LONG_RUN, seed)
        success, window = trained.episodes.success, diagnostics.WINDOW
        rates = (sum(success[end - window : end]) / window for end in (PROBE_EPISODES, LONG_RUN))
        row(seed, *(f"{rate:.0%}" for rate in rates), f"{trained.cpu_seconds:.1f}")


def dense() -> None:
    row("Environment", "Shaping", "Success", "Mean reward", "Unshaped", "Dry run", "Probe")
    for variant, name, code in functions.ON_DENSE:
        row(variant, name, *Bench("dense", variant).outcome(code))


def speed(peer: str) -> None:
    ours = Bench("door-key").train(functions.EACH_STEP)
    command = [peer, "-P", str(Path(functions.__file__).with_name("peer.py")), str(PEER_STEPS)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    steps, seconds = map(float, printed.split()[-2:])
    row("Learner", "Steps", "CPU seconds", "Steps a CPU second")
    for name, count, took in (("A probe", ours.steps, ours.cpu_seconds), ("Peer", steps, seconds)):
        row(name, f"{count:,.0f}", f"{took:.1f}", f"{count / took:,.0f}")
    print(f"{ours.steps / ours.cpu_seconds / (steps / seconds):.1f} times as fast")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--peer", help="without it, speed is not compared")
    options = parser.parse_args()
    if "speed" in (options.only or ()) and not options.peer:
        parser.error("--only speed needs --peer")
    with tempfile.TemporaryDirectory() as name:
        (package := Path(name, "dense")).mkdir()
        (package / "rollyard.toml").write_text(DENSE)
        with servers.empty_hub(Path(name)) as hub:
            servers.publish(hub, DOOR_KEY, "door-key")
            servers.publish(hub, package, "dense")
        os.environ.update(ROLLYARD_DATA=str(hub.data), DJANGO_SETTINGS_MODULE="hub.settings")
        django.setup()
        for part in (table, seeds, dense):
            if part.__name__ in (options.only or PARTS):
                part()
        if options.peer and "speed" in (options.only or PARTS):
            speed(options.peer)


if __name__ == "__main__":
    main()
