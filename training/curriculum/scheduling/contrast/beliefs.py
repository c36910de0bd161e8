"""The contrast that each task's next group should have, and how sure that is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from training.curriculum.scheduling import ridge
from training.curriculum.scheduling.contrast.traits import traits
from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.shapes import Floats, Pool
from training.curriculum.scheduling.similarity import blocks

# Evidence is counted in episodes beyond a group's first, which alone shows no spread.
# What similar tasks say of a task counts for this many of its own.
PRIOR_EPISODES = 3
# The policy changes with every step, and on a task most of all when it is trained on that task.
HALF_LIFE = 128
KEPT_AFTER_TRAINING = 0.7
# How many well-known tasks it takes to half believe in an effect of traits, or of an environment.
TRAIT_PENALTY, ENVIRONMENT_PENALTY = 4, 8


def fading(steps: float) -> float:
    return float(0.5 ** (steps / HALF_LIFE))


def contrast(group: Group) -> float:
    """How far apart its rewards are, times the share of pairs of episodes that they tell apart."""
    return float(np.sqrt(group.variance * group.size / (group.size - 1)) * group.differing)


class Forecast(NamedTuple):
    # From similar tasks alone, and then with the task's own groups.
    prior: Floats
    expected: Floats
    # The standard deviation of what is expected.
    doubt: Floats


class Beliefs(Memory):
    kept = ("groups", "latest", "weight", "own")

    def __init__(self, pool: Pool) -> None:
        tasks = len(pool.environment)
        self.pool, self.traits = pool, traits(pool)
        self.groups = np.zeros(tasks, np.int32)
        # Each task's evidence as of its latest result, and the mean contrast in that evidence.
        self.latest = np.zeros(tasks, np.int32)
        self.weight = np.zeros(tasks)
        self.own = np.zeros(tasks)

    def add(self, groups: Sequence[Group]) -> None:
        for group in groups:
            self.groups[group.task] += 1
            if group.size > 1:
                weight = group.size - 1
                self._merge(group.step, group.task, contrast(group), weight, KEPT_AFTER_TRAINING)

    def add_failure(self, step: int, task: int) -> None:
        """Weak evidence: an outage must not bury a good task, nor a broken one be tried forever."""
        self._merge(step, task, 0, 1, 1)

    def _merge(self, step: int, task: int, value: float, weight: float, kept: float) -> None:
        held = self.weight[task]
        kept *= fading(abs(step - int(self.latest[task])))
        if step >= self.latest[task]:
            held, self.latest[task] = held * kept, step
        else:
            weight *= kept
        self.weight[task] = held + weight
        self.own[task] += (value - self.own[task]) * weight / (held + weight)

    def forecast(self, now: int) -> Forecast:
        weight = self.weight * np.exp2((self.latest - now) / HALF_LIFE)
        trust = weight / (weight + PRIOR_EPISODES)
        if trust.sum() < 1e-6:
            # Nothing is known, so any doubt will do that is the same for all.
            return Forecast(np.zeros_like(trust), np.zeros_like(trust), np.full_like(trust, 0.1))
        prior = self._prior(trust)
        surprise = self.own - prior
        # If every group has been flat, doubt is all that there is to choose by.
        spread = max(np.sqrt(np.average(surprise**2, weights=trust)), 1e-9)
        return Forecast(prior, prior + trust * surprise, spread * np.sqrt(1 - trust))

    def _prior(self, trust: Floats) -> Floats:
        """A regression with a row for each task, not each group, or favourites would rule it."""
        environment, count = self.pool.environment, len(self.pool.ranges)
        width = self.traits.shape[1] + 2
        products, sums = np.zeros((width, width)), np.zeros((count, width))
        for tasks in blocks(np.flatnonzero(trust)):
            rows = np.c_[np.ones(len(tasks)), self.traits[tasks], self.own[tasks]]
            weighted = rows * trust[tasks, None]
            products += rows.T @ weighted
            sums += ridge.sums_by(environment[tasks], weighted, count)
        slopes, offsets = ridge.solve(products, sums, TRAIT_PENALTY, ENVIRONMENT_PENALTY)
        prior: Floats = slopes[0] + self.traits @ slopes[1:] + offsets[environment]
        return prior.clip(0)
