"""What every strategy is given, and must answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.seats import rank_within
from training.curriculum.scheduling.shapes import Choice, Floats, Indexes, Mask, Pool

# For each name, a number for every task.
Figures = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Request:
    """An order, with its weights turned into seats and the draws that belong to its step."""

    step: int
    size: int
    allowed: Mask
    # How many tasks each environment must give, where a phase has weights.
    seats: Indexes | None
    rng: np.random.Generator


class Strategy(Memory, ABC):
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.tasks = len(pool.environment)
        self.environments = len(pool.ranges)

    @abstractmethod
    def choose(self, request: Request) -> Choice:
        """Changes nothing."""

    def selected(self, step: int, tasks: Indexes) -> None:
        """A batch was stored. Steps come in order."""

    def observe(self, groups: Sequence[Group]) -> None:
        """Results came, for any steps that have been selected."""

    def failed(self, step: int, task: int) -> None:
        """A group came in which no episode was scored."""

    def ranked(self, score: Floats, request: Request) -> Indexes:
        """The tasks that may be chosen, best first, and of each environment only its seats."""
        tasks = np.flatnonzero(request.allowed)
        tasks = tasks[np.argsort(-score[tasks], kind="stable")]
        if request.seats is None:
            return tasks
        environment = self.pool.environment[tasks]
        return tasks[rank_within(environment) < request.seats[environment]]


def explain(task: int, figures: Figures) -> dict[str, float]:
    """One task's figures, without those that are not known for it."""
    values = {name: float(column[task]) for name, column in figures.items()}
    return {name: value for name, value in values.items() if not isnan(value)}
