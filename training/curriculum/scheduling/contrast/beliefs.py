"""What each task's next group should be worth, and how sure that is."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from training.curriculum.scheduling import ridge
from training.curriculum.scheduling.contrast.traits import traits
from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.shapes import Floats, Pool
from training.curriculum.scheduling.similarity import blocks

# Evidence is counted in rollouts beyond a group's first, which alone shows no spread.
PRIOR_ROLLOUTS = 3
HALF_LIFE = 200
KEPT_BY_A_GROUP = 0.7
PENALTY, POOLING = 4, 8
POWER = 1


def worth(group: Group) -> float:
    """How far apart its rewards are, times the share of pairs of rollouts that they tell apart."""
    deviation = (group.variance * group.size / (group.size - 1)) ** 0.5
    return float(deviation * group.differing**POWER)


class Forecast(NamedTuple):
    prior: Floats
    worth: Floats
    doubt: Floats


class Beliefs(Memory):
    kept = ("weight", "worth", "latest")

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        tasks = len(pool.environment)
        self.weight = np.zeros(tasks)
        self.worth = np.zeros(tasks)
        self.latest = np.zeros(tasks, np.int32)

    @cached_property
    def traits(self) -> Floats:
        return traits(self.pool)

    def add(self, groups: Sequence[Group]) -> None:
        for group in groups:
            if group.size < 2:
                continue
            task, old, new = group.task, self.weight[group.task], group.size - 1.0
            overtaken = KEPT_BY_A_GROUP * 0.5 ** (abs(group.step - self.latest[task]) / HALF_LIFE)
            if group.step >= self.latest[task]:
                old, self.latest[task] = old * overtaken, group.step
            else:
                new *= overtaken
            self.weight[task] = old + new
            self.worth[task] += (worth(group) - self.worth[task]) * new / (old + new)

    def forecast(self, now: int) -> Forecast:
        weight = self.weight * np.exp2((self.latest - now) / HALF_LIFE)
        trust = weight / (weight + PRIOR_ROLLOUTS)
        if trust.sum() < 1e-6:
            return Forecast(np.zeros(len(trust)), np.zeros(len(trust)), np.ones(len(trust)))
        prior = self._prior(trust)
        surprise = self.worth - prior
        spread = np.sqrt(np.average(surprise**2, weights=trust))
        return Forecast(prior, prior + trust * surprise, max(spread, 1e-9) * np.sqrt(1 - trust))

    def _prior(self, trust: Floats) -> Floats:
        environment, count = self.pool.environment, len(self.pool.ranges)
        width = self.traits.shape[1] + 2
        products, sums = np.zeros((width, width)), np.zeros((count, width))
        for tasks in blocks(np.flatnonzero(trust)):
            rows = np.c_[np.ones(len(tasks)), self.traits[tasks], self.worth[tasks]]
            weighted = rows * trust[tasks, None]
            products += rows.T @ weighted
            sums += ridge.sums_by(environment[tasks], weighted, count)
        coefficients, offsets = ridge.solve(products, sums, PENALTY, POOLING)
        prior: Floats = coefficients[0] + self.traits @ coefficients[1:] + offsets[environment]
        return prior
