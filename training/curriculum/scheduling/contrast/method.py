"""Chooses the tasks whose groups should best tell their rollouts apart, across environments."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from training.curriculum.scheduling.contrast.beliefs import Beliefs
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.seats import rank_within
from training.curriculum.scheduling.shapes import Choice, Indexes, Pick, Pool
from training.curriculum.scheduling.strategy import Request, Strategy, explain

SPREAD = 3 / 4
REPEAT_SCALE = 16
OPTIMISM, NOISE = 0.5, 0.5


class Contrast(Strategy):
    kept = ("beliefs", "chosen")

    def __init__(self, pool: Pool, batch_size: int) -> None:
        super().__init__(pool, batch_size)
        self.beliefs = Beliefs(pool)
        self.chosen = np.zeros(self.tasks, np.int32)

    def selected(self, step: int, tasks: Indexes) -> None:
        self.chosen[tasks] += 1

    def observe(self, groups: Sequence[Group]) -> None:
        self.beliefs.add(groups)

    def choose(self, request: Request) -> Choice:
        forecast = self.beliefs.forecast(request.step)
        luck = OPTIMISM + NOISE * np.abs(request.rng.normal(size=self.tasks))
        hoped = forecast.worth.clip(0) + luck * forecast.doubt
        score = hoped / np.sqrt(1 + self.chosen / REPEAT_SCALE)
        tasks = self.ranked(score, request)
        place = rank_within(self.pool.environment[tasks])
        leaders = np.flatnonzero(place == 0)[: ceil(SPREAD * request.size)]
        rest = np.delete(tasks, leaders)[: request.size - len(leaders)]
        figures = {"score": score}
        return Choice(
            [
                Pick(task, "best_of_environment", explain(task, figures))
                for task in tasks[leaders].tolist()
            ]
            + [Pick(task, "best_overall", explain(task, figures)) for task in rest.tolist()]
        )
