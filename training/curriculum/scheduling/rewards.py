"""Rewards of any range, brought into [0, 1]."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.shapes import Floats, Observation, Pool


@dataclass(frozen=True)
class Group:
    """The scored episodes of one task at one step. There is at least one, and each is in [0, 1]."""

    step: int
    task: int
    size: int
    mean: float
    variance: float
    # The share of pairs of episodes whose rewards differ.
    differing: float

    @classmethod
    def of(cls, step: int, task: int, rewards: Floats) -> "Group":
        # Measured from the first, so that equal rewards have a variance of exactly 0.
        offsets = rewards - rewards[0]
        mean = float(rewards[0] + offsets.mean())
        ties = Counter(rewards.tolist())
        size, differing = len(rewards), sum(n * (len(rewards) - n) for n in ties.values())
        return cls(step, task, size, mean, float(offsets.var()), differing / max(size**2 - size, 1))


class Scale(Memory):
    """Each environment's range: the one that it declares, or else the one that it has shown."""

    kept = ("lowest", "highest")

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.lowest = np.full(len(pool.ranges), np.inf)
        self.highest = np.full(len(pool.ranges), -np.inf)

    def groups(self, observations: Sequence[Observation]) -> list[Group]:
        """A failed episode says nothing about its task, so a group of them is no observation."""
        scored = []
        for seen in observations:
            if rewards := [reward for reward in seen.rewards if reward is not None]:
                environment = int(self.pool.environment[seen.task])
                self.lowest[environment] = min(self.lowest[environment], *rewards)
                self.highest[environment] = max(self.highest[environment], *rewards)
                scored.append((seen, environment, np.array(rewards, dtype=float)))
        return [
            Group.of(seen.step, seen.task, rescale(rewards, *self.range_of(environment)))
            for seen, environment, rewards in scored
        ]

    def range_of(self, environment: int) -> tuple[float, float]:
        low, high = self.pool.ranges[environment]
        if np.isfinite(low) and np.isfinite(high):
            return low, high
        low, high = self.lowest[environment], self.highest[environment]
        if low >= 0 and high <= 1:
            return 0, 1
        if low == high:
            # One value spans no range. The other environments hint at whether it is good or bad.
            return self.lowest.min(), self.highest.max()
        return low, high


def rescale(rewards: Floats, low: float, high: float) -> Floats:
    # Halved, because the width of a range of finite numbers can itself overflow.
    width = high / 2 - low / 2
    if width <= 0:
        return np.full(len(rewards), 0.5)
    scaled: Floats = (rewards.clip(low, high) / 2 - low / 2) / width
    return scaled
