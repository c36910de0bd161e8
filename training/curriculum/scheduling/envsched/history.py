"""Discounted, calibrated history: what each task's own groups say about it now."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.ridge import sums_by
from training.curriculum.scheduling.shapes import Floats

# The bounds of a group's three measures: variance, mean and dispersion.
CEILINGS = np.array([0.25, 1, 1])
# A group this much older than its task's latest weighs under a millionth as much, and is dropped.
HORIZON = 160


def measures(group: Group) -> tuple[float, float, float]:
    dispersion = group.variance / max(group.mean * (1 - group.mean), 0.01)
    return group.variance, group.mean, min(dispersion, 1)


@dataclass(frozen=True)
class Evidence:
    # The three measures over recent steps, whatever the task.
    level: Floats
    # Each task's discounted count of groups, and its three measures.
    weight: Floats
    own: Floats


class History(Memory):
    """Groups are kept one by one: calibration clips each to today's level, which no sum can do."""

    kept = ("count", "latest", "task", "step", "measures", "steps", "totals")

    def __init__(self, tasks: int) -> None:
        # For each task.
        self.count = np.zeros(tasks, np.int32)
        self.latest = np.full(tasks, -1)
        # For each group.
        self.task = np.zeros(0, np.intp)
        self.step = np.zeros(0, np.intp)
        self.measures = np.zeros((0, 3))
        # For each step that still has a group: its measures' sums, then its count of groups.
        self.steps = np.zeros(0, np.intp)
        self.totals = np.zeros((0, 4))

    def add(self, groups: Sequence[Group]) -> None:
        task = np.array([group.task for group in groups])
        step = np.array([group.step for group in groups])
        measured = np.array([measures(group) for group in groups])
        np.add.at(self.count, task, 1)
        np.maximum.at(self.latest, task, step)

        steps, position = np.unique(np.r_[self.steps, step], return_inverse=True)
        totals = np.zeros((len(steps), 4))
        np.add.at(totals, position, np.r_[self.totals, np.c_[measured, np.ones(len(groups))]])

        task, step = np.r_[self.task, task], np.r_[self.step, step]
        recent = self.latest[task] - step < HORIZON
        self.task, self.step = task[recent], step[recent]
        self.measures = np.r_[self.measures, measured][recent]
        used = np.isin(steps, self.step)
        self.steps, self.totals = steps[used], totals[used]

    def evidence(self, now: int, half_life: float) -> Evidence:
        tasks = len(self.count)
        if not len(self.steps):
            return Evidence(np.zeros(3), np.zeros(tasks), np.zeros((tasks, 3)))
        # A mean's weights are relative to its newest term, so that they never all underflow.
        averages = self.totals[:, :3] / self.totals[:, 3:]
        recency = np.exp2((self.steps - self.steps[-1]) / half_life)
        level = np.average(averages, axis=0, weights=recency)
        drift = (level - averages)[np.searchsorted(self.steps, self.step)]
        calibrated = (self.measures + drift).clip(0, CEILINGS)

        weights = np.exp2((self.step - self.latest[self.task]) / half_life)
        total = np.bincount(self.task, weights, tasks)
        own = sums_by(self.task, weights[:, None] * calibrated, tasks)
        own = np.where(total[:, None] > 0, own / total.clip(1)[:, None], level)
        return Evidence(level, total * np.exp2((self.latest - now) / half_life), own)
