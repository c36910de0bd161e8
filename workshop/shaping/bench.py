"""A run's way to the sandbox: dry runs and trainings, with their progress."""

import copy
import functools
import time

import msgspec

from inference.shapes import Json
from jobs.leases import Lease
from workshop import loop
from workshop.models import Round, Run
from workshop.replies import Problem
from workshop.shaping import diagnostics, probing
from workshop.shaping.diagnostics import Diagnostic
from workshop.shaping.measurements import FINAL, Curves, Measurement
from workshop.shaping.plans import Plan
from workshop.shaping.shapes import Description, DryRun, Episodes

SECONDS_BETWEEN_REPORTS = 1.0


class Bench:
    def __init__(self, lease: Lease, run: Run) -> None:
        assert run.release
        self.lease, self.run, self.release = lease, run, run.release
        self.plan = msgspec.convert(run.settings, Plan)
        stored = run.rounds.values_list("measured", flat=True).iterator()
        self._episodes_done = sum(each.get("episodes", 0) for each in stored)
        self._reported_at = 0.0
        # Both are seeded, and baselines often repeat a function.
        self._tried: dict[str, DryRun] = {}
        self._trained: dict[tuple[str, int, int], tuple[Measurement, str]] = {}

    @functools.cached_property
    def description(self) -> Description:
        return probing.describe(self.release, self.plan.target, self.lease.check)

    def dry_run(self, round: Round) -> DryRun:
        self.lease.begin(f"Dry run of {round}", self._progress())
        if (code := round.code) not in self._tried:
            self._tried[code] = probing.dry_run(
                self.release, code, self.plan.target, self.lease.check
            )
        return self._tried[code]

    def train(self, round: Round, seed: int, episodes: int) -> tuple[Measurement, str]:
        """With why the function stopped the training, if it did."""
        name = "the final run" if round.arm == FINAL else str(round)
        self.lease.begin(f"Training {name} for {episodes:,} episodes", self._progress())
        if (key := (round.code, seed, episodes)) not in self._trained:
            self._trained[key] = self._train(round, seed, episodes)
        self._episodes_done += episodes
        seen, problem = self._trained[key]
        return copy.copy(seen), problem

    def conclude(
        self, round: Round, seen: Measurement, earlier: list[Diagnostic], problem: str = ""
    ) -> Json:
        """What the round stores. Raises `Problem`, once the round holds what there is."""
        seen.diagnostics = [*earlier, *seen.diagnostics]
        seen.label = diagnostics.label(seen.diagnostics, problem) if round.code else None
        round.measured = msgspec.to_builtins(seen)
        if problem:
            raise Problem(problem)
        return dict(round.measured)

    def _train(self, round: Round, seed: int, episodes: int) -> tuple[Measurement, str]:
        trained = probing.train(
            self.release,
            round.code or None,
            episodes,
            seed,
            self.plan.target,
            self.lease.check,
            animate=round.arm in ("", FINAL),
            progress=functools.partial(self._report, round, episodes),
        )
        seen = Measurement.of(trained.episodes, self.description)
        seen.episodes, seen.seed, seen.animation = len(trained.episodes), seed, trained.animation
        seen.curves = Curves.of(trained.episodes, episodes, self.description)
        if not trained.problem:
            seen.diagnostics = diagnostics.of_training(trained.episodes, self.description)
        return seen, trained.problem

    def _report(self, round: Round, wanted: int, played: Episodes) -> None:
        """The page draws the curves as they grow."""
        if not played or time.monotonic() < self._reported_at + SECONDS_BETWEEN_REPORTS:
            return
        self._reported_at = time.monotonic()
        seen = Measurement.of(played, self.description)
        seen.curves = Curves.of(played, wanted, self.description)
        with loop.holding(self.lease):
            self.run.rounds.filter(id=round.id).update(measured=msgspec.to_builtins(seen))
            self.lease.held.update(progress=self._progress(len(played)))

    def _progress(self, more: int = 0) -> float:
        return min(0.99, (self._episodes_done + more) / self.plan.most_episodes)
