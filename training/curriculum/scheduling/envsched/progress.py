"""The progress filter: tasks that do no better than their forecasts are not exploited."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from training.curriculum.scheduling.envsched.forecasts import WIDTH, Forecasts, inputs
from training.curriculum.scheduling.envsched.neighbours import Neighbours
from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.shapes import Floats, Indexes, Pool
from training.curriculum.scheduling.similarity import Similarity

HALF_LIFE = 10
SHRINKAGE = 3
LEAST_RESIDUALS = 3


def fading(age: Indexes | int) -> Floats:
    return np.exp2(-age / HALF_LIFE)


class Progress(Memory):
    kept = (
        *("forecasts", "neighbours", "groups", "latest", "start", "forecast"),
        *("residuals", "ended", "weight", "total"),
    )

    def __init__(self, pool: Pool, concrete: Similarity) -> None:
        tasks = len(pool.environment)
        self.pool = pool
        self.forecasts = Forecasts(len(pool.ranges))
        self.neighbours = Neighbours(concrete, 12)
        # Each task's open transition, which began at its latest group.
        self.groups = np.zeros(tasks, np.int32)
        self.latest = np.full(tasks, -1)
        self.start = np.zeros((tasks, WIDTH - 1))
        self.forecast = np.full(tasks, np.nan)
        # Its residuals, discounted to the step at which the last one ended.
        self.residuals = np.zeros(tasks, np.int32)
        self.ended = np.zeros(tasks, np.intp)
        self.weight = np.zeros(tasks)
        self.total = np.zeros(tasks)

    def add(self, groups: Sequence[Group]) -> None:
        known = self.residuals > 0
        for step, of_step in groupby(sorted(groups, key=_step), key=_step):
            self._add_step(step, list(of_step))
        # Only tasks with residuals are anyone's neighbours, and only they can be paused.
        old, new = np.flatnonzero(known), np.flatnonzero((self.residuals > 0) & ~known)
        self.neighbours.offer(old, new)
        self.neighbours.offer(new, np.r_[old, new])

    def _add_step(self, step: int, groups: list[Group]) -> None:
        rows, closed, opened = [], [], []
        for group in groups:
            task = group.task
            self.groups[task] += 1
            # A group that a later one has overtaken is part of no transition.
            if step <= self.latest[task]:
                continue
            if self.latest[task] >= 0:
                rows.append([*self.start[task], group.mean])
                closed.append(task)
            if not np.isnan(self.forecast[task]):
                self.record(task, step, group.mean - self.forecast[task])
            self.latest[task], self.start[task] = step, inputs(group, self.groups[task])
            opened.append(task)
        environment = self.pool.environment
        self.forecast[opened] = self.forecasts.predict(
            step, self.start[opened], environment[opened]
        )
        if closed:
            self.forecasts.add(np.array(rows), environment[closed], step)

    def record(self, task: int, step: int, residual: float) -> None:
        faded = fading(step - self.ended[task])
        self.weight[task] = self.weight[task] * faded + 1
        self.total[task] = self.total[task] * faded + residual
        self.residuals[task] += 1
        self.ended[task] = step

    def at(self, now: int) -> Floats:
        """Each task's progress, or NaN where it has too few residuals to be judged."""
        tasks = np.flatnonzero(self.residuals >= LEAST_RESIDUALS)
        prior = self._of_environments()[self.pool.environment[tasks]] + self._nearby(tasks, now)
        faded = fading(now - self.ended[tasks])
        total, weight = self.total[tasks] * faded, self.weight[tasks] * faded
        progress = np.full(len(self.residuals), np.nan)
        progress[tasks] = (total + SHRINKAGE * prior / 2) / (weight + SHRINKAGE)
        # The solver's rounding must not decide whether a perfect forecast is progress.
        return progress.round(12)

    def _of_environments(self) -> Floats:
        tasks, count = np.flatnonzero(self.residuals), len(self.pool.ranges)
        environment, ended = self.pool.environment[tasks], self.ended[tasks]
        newest = np.zeros(count, np.intp)
        np.maximum.at(newest, environment, ended)
        faded = fading(newest[environment] - ended)
        total = np.bincount(environment, faded * self.total[tasks], count)
        mean: Floats = total / np.bincount(environment, faded * self.weight[tasks], count).clip(1)
        return mean

    def _nearby(self, tasks: Indexes, now: int) -> Floats:
        others, distance, filled = self.neighbours.lists(tasks)
        similarity = (1 - distance).clip(0) * filled
        ended, weight = self.ended[others], self.weight[others]
        newest = (ended * (similarity > 0)).max(axis=1, keepdims=True)
        reliability = np.sqrt((weight * fading(now - ended)).clip(0.1, 4))
        votes = similarity**2 * reliability * fading((newest - ended).clip(0))
        total = (votes * self.total[others] / weight.clip(1)).sum(axis=1)
        mean: Floats = total / np.where(votes.any(axis=1), votes.sum(axis=1), 1)
        return mean


def _step(group: Group) -> int:
    return group.step
