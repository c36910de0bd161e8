"""One training run, and what is measured on it."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.learning.choosers import Chooser, Results
from benchmarks.learning.learner import Learner
from benchmarks.learning.worlds import World

Maker = Callable[[Learner, int], Chooser]


class Outcome(NamedTuple):
    # Means over the batches.
    variance: float
    environments: float
    flat: float
    # At the end.
    skill: float


def run(world: World, make: Maker, seed: int, steps: int = 200) -> Outcome:
    learner = Learner(world, seed)
    chooser = make(learner, seed)
    waiting: deque[tuple[int, Results]] = deque()
    low, high = world.rewards
    measured = []
    for step in range(steps):
        tasks = chooser.choose(step)
        if len(set(tasks)) != world.batch:
            raise RuntimeError(f"Step {step} has {len(set(tasks))} tasks, not {world.batch}.")
        rewards = learner.train(np.array(tasks))
        told = np.ma.masked_invalid(low + (high - low) * rewards).tolist()
        waiting.append((step, dict(zip(tasks, told, strict=True))))
        if len(waiting) > world.delay:
            chooser.report(*waiting.popleft())
        variance = np.nanvar(rewards[~np.isnan(rewards).all(axis=1)], axis=1)
        covered = len(set(learner.environment[tasks]))
        measured.append((variance.mean(), covered, (variance < 1e-12).mean()))
    spread, environments, flat = np.mean(measured, axis=0)
    return Outcome(spread, environments, flat, learner.held_out_skill())
