"""The one way in: a strategy, with what all strategies share around it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from training.curriculum.scheduling import seats
from training.curriculum.scheduling.baselines import Beta, Random
from training.curriculum.scheduling.contrast.method import Contrast
from training.curriculum.scheduling.envsched.method import EnvSched
from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Scale
from training.curriculum.scheduling.shapes import Choice, Observation, Order, Pool
from training.curriculum.scheduling.strategy import Request, Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    "contrast": Contrast,
    "envsched": EnvSched,
    "beta": Beta,
    "random": Random,
}
DEFAULT = "contrast"


class Scheduler(Memory):
    """A choice depends only on the seed, the order, and the calls of `selected` and `observe`.

    Replaying those calls, or restoring a `state` and replaying the rest, gives the same choices.
    """

    kept = ("scale", "strategy")

    def __init__(self, strategy: str, pool: Pool, seed: int) -> None:
        self.pool = pool
        self.seed = seed % 2**64
        self.scale = Scale(pool)
        self.strategy = STRATEGIES[strategy](pool)

    def choose(self, order: Order) -> Choice:
        available = seats.supply(self.pool, order)
        if order.size > available.sum():
            raise ValueError(f"A batch of {order.size} from {available.sum()} allowed tasks.")
        given, strained = None, False
        if order.weights is not None:
            given, strained = seats.divide(order.weights, available, order.size, order.step)
        rng = np.random.default_rng([self.seed, order.step, 2])
        choice = self.strategy.choose(Request(order.step, order.size, order.allowed, given, rng))
        return replace(choice, relaxed=["weights", *choice.relaxed]) if strained else choice

    def selected(self, step: int, tasks: Sequence[int]) -> None:
        """A batch was stored. Steps come in order, from 0."""
        self.strategy.selected(step, np.array(tasks, dtype=np.intp))

    def observe(self, observations: Sequence[Observation]) -> None:
        """Results for steps that have been selected: late, out of order or never, but only once."""
        if groups := self.scale.groups(observations):
            self.strategy.observe(groups)
        for seen in observations:
            if all(reward is None for reward in seen.rewards):
                self.strategy.failed(seen.step, seen.task)
