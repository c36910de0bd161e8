"""Chooses the tasks whose groups should best tell their episodes apart, across environments."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from training.curriculum.scheduling.contrast.beliefs import Beliefs, fading
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.seats import rank_within
from training.curriculum.scheduling.shapes import Choice, Floats, Indexes, Mask, Pick, Pool
from training.curriculum.scheduling.strategy import Figures, Request, Strategy, explain

# The share of a batch in which no two tasks are of one environment, if there are that many.
SPREAD = 3 / 4
# No environment gives more than this many even shares of a batch, or this many tasks if more.
MOST_SHARES, MOST_TASKS = 2, 4
# A task's score halves once it has been used this often, plus twice as often as the average task.
REPEATS = 16


class Contrast(Strategy):
    kept = ("beliefs", "use", "chosen", "now")

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.beliefs = Beliefs(pool)
        # How many batches have held each task: lately, and in all.
        self.use = np.zeros(self.tasks, np.float32)
        self.chosen = np.zeros(self.tasks, np.int32)
        self.now = 0

    def selected(self, step: int, tasks: Indexes) -> None:
        self.use *= fading(step - self.now)
        self.use[tasks] += 1
        self.chosen[tasks] += 1
        self.now = step

    def observe(self, groups: Sequence[Group]) -> None:
        self.beliefs.add(groups)

    def failed(self, step: int, task: int) -> None:
        self.beliefs.add_failure(step, task)

    def choose(self, request: Request) -> Choice:
        figures = self._figures(request)
        tasks = self.ranked(figures["score"], request)
        place = rank_within(self.pool.environment[tasks])
        leading = np.flatnonzero(place == 0)[: ceil(SPREAD * request.size)]
        crowded = place >= _cap(request, np.count_nonzero(place == 0))
        queue = np.delete(np.arange(len(tasks)), leading)
        rest = queue[np.argsort(crowded[queue], kind="stable")][: request.size - len(leading)]
        picks = [
            Pick(task, reason, explain(task, figures))
            for reason, positions in (("best_of_environment", leading), ("best_overall", rest))
            for task in tasks[positions].tolist()
        ]
        return Choice(picks, ["step_cap"] if crowded[rest].any() else [])

    def _figures(self, request: Request) -> Figures:
        prior, expected, doubt = self.beliefs.forecast(request.step)
        # Never pessimistic, and of no fixed size, so that every doubt is settled in time.
        optimism = (1 + np.abs(request.rng.normal(size=self.tasks))) / 2
        freshness = self._freshness(request.allowed)
        return {
            "score": (expected + optimism * doubt) * freshness,
            "contrast": expected,
            "similar_contrast": prior,
            "doubt": doubt,
            "freshness": freshness,
            "times_chosen": self.chosen,
            "groups": self.beliefs.groups,
        }

    def _freshness(self, allowed: Mask) -> Floats:
        """A task that is learnt goes flat by itself. This is what retires one that never is."""
        use = self.use.astype(float)
        freshness: Floats = 1 / (1 + (use / (REPEATS + 2 * use[allowed].mean())) ** 2)
        return freshness


def _cap(request: Request, environments: int | np.intp) -> int:
    if request.seats is not None:
        return request.size
    return max(MOST_TASKS, ceil(MOST_SHARES * request.size / environments))
