"""The two strategies that the others are measured against."""

from collections.abc import Sequence

import numpy as np

from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.shapes import Choice, Indexes, Pick, Pool
from training.curriculum.scheduling.strategy import Request, Strategy, explain


class Random(Strategy):
    """Every task is as likely as any other."""

    def choose(self, request: Request) -> Choice:
        drawn = request.rng.random(self.tasks)
        tasks = self.ranked(drawn, request)[: request.size]
        return Choice([Pick(int(task), "random", {"score": float(drawn[task])}) for task in tasks])


class Beta(Strategy):
    """Draws each task's success rate p from a fading Beta posterior, and ranks by p(1 - p)."""

    HALF_LIFE = 50
    kept = ("evidence", "now")

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        # The reward that each task earned, and the reward that it missed.
        self.evidence = np.zeros((2, self.tasks))
        self.now = 0

    def choose(self, request: Request) -> Choice:
        earned, missed = 1 + self.evidence
        drawn = request.rng.beta(earned, missed)
        score = drawn * (1 - drawn)
        figures = {"score": score, "drawn_mean": drawn, "mean": earned / (earned + missed)}
        tasks = self.ranked(score, request)[: request.size]
        return Choice([Pick(task, "near_half", explain(task, figures)) for task in tasks.tolist()])

    def selected(self, step: int, tasks: Indexes) -> None:
        self.evidence *= 0.5 ** ((step - self.now) / self.HALF_LIFE)
        self.now = step

    def observe(self, groups: Sequence[Group]) -> None:
        for group in groups:
            weight = group.size * 0.5 ** ((self.now - group.step) / self.HALF_LIFE)
            self.evidence[:, group.task] += weight * group.mean, weight * (1 - group.mean)
