"""How the workshop's loop asks for a shaping function, and how it measures one."""

from collections.abc import Sequence

from inference.shapes import Json
from workshop import loop, replies
from workshop.models import Round
from workshop.replies import Problem
from workshop.shaping import diagnostics, prompts
from workshop.shaping.bench import Bench
from workshop.shaping.measurements import Measurement, is_trained
from workshop.shaping.plans import Method
from workshop.shaping.shapes import LONGEST_CODE

FILENAME = "reward.py"


def require_usable(code: str) -> None:
    """What can be told without running it. Raises `Problem`."""
    if len(code.encode(errors="replace")) > LONGEST_CODE:
        raise Problem(f"The code is longer than {LONGEST_CODE:,} bytes.")
    replies.require_python(code, FILENAME)


class Search(loop.Brief):
    """Each function gets a dry run, and then a probe if the method is to choose among them."""

    def __init__(self, bench: Bench, method: Method, seed: int, *, probes: bool = True) -> None:
        self.bench, self.method, self.seed, self.probes = bench, method, seed, probes

    def prompt(self, earlier: Sequence[Round]) -> list[Json]:
        return prompts.messages(self.bench.description, self.method, earlier)

    def code(self, reply: str, earlier: Sequence[Round]) -> str:
        return replies.function(reply, "reward_fn")

    def measure(self, round: Round) -> Json:
        bench = self.bench
        try:
            require_usable(round.code)
        except Problem as problem:
            return bench.conclude(round, Measurement(), [], str(problem))
        dry = bench.dry_run(round)
        found = diagnostics.of_dry_run(dry, bench.description)
        if dry.problem:
            return bench.conclude(round, Measurement(), found, dry.problem)
        if not self.probes or (found and self.method.diagnoses):
            # Random play is expected to be weak, and only its being paid well says anything.
            seen = Measurement.of(dry.episodes, bench.description)
            fired = diagnostics.of_training(dry.episodes, bench.description)
            seen.diagnostics = [each for each in fired if each.name == "reward-hacking"]
            return bench.conclude(round, seen, found)
        for each in found:
            bench.lease.log(f"Before any training, {each.name}: {each.detail}")
        seen, stopped = bench.train(round, self.seed, bench.plan.probe_episodes)
        return bench.conclude(round, seen, found, stopped)

    def is_done(self, rounds: Sequence[Round]) -> bool:
        """Every method that revises stops by this rule, whatever it tells the model."""
        last = rounds[-1]
        return self.method.metrics and is_trained(last) and not last.measured["diagnostics"]


class Final(loop.Measurer):
    """A function that was chosen, or none for the unshaped reward, trained from scratch."""

    def __init__(self, bench: Bench, seed: int, episodes: int) -> None:
        self.bench, self.seed, self.episodes = bench, seed, episodes

    def measure(self, round: Round) -> Json:
        seen, stopped = self.bench.train(round, self.seed, self.episodes)
        return self.bench.conclude(round, seen, [], stopped)
