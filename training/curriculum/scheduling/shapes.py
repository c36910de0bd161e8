"""The scheduler's vocabulary. A task or an environment is its position in the pool."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]
# A dense array or a SciPy CSR matrix, with a row for each task. Similarity is the dot product.
Vectors = Any
# All that a scheduler has learnt, in a form that `numpy.savez` stores.
State = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Pool:
    # Each task's environment.
    environment: Indexes
    concrete: Vectors
    abstract: Vectors
    # Each environment's lowest and highest reward, or NaN where it declares none.
    ranges: Floats


@dataclass(frozen=True)
class Observation:
    """One group's rewards, as they were given. None is a failed episode."""

    step: int
    task: int
    rewards: tuple[float | None, ...]


@dataclass(frozen=True)
class Order:
    step: int
    size: int
    # The tasks that may be chosen. There are at least `size` of them.
    allowed: Mask
    # Each environment's share of the batch, relative to the others'. None favours none.
    weights: Floats | None = None


@dataclass(frozen=True)
class Pick:
    task: int
    reason: str
    # What the choice rested on, by name.
    figures: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Choice:
    picks: list[Pick]
    # The quotas that had to give way to fill the batch.
    relaxed: list[str] = field(default_factory=list)
    # The tasks that were kept out of exploitation, each with its progress.
    paused: dict[int, float] = field(default_factory=dict)
