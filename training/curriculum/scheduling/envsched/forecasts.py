"""The mean reward that a task's next group should have, if it learns as the others have."""

import numpy as np

from training.curriculum.scheduling import ridge
from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.shapes import Floats, Indexes

PENALTY = 10
LEAST_ROWS = 96
# Transitions stay apart for this many steps, so that a late group's fit can leave out newer ones.
WINDOW = 32
# A transition's row: 1, the five inputs, and the mean of the group that ended it.
WIDTH = 7


def inputs(group: Group, ordinal: int) -> Floats:
    return np.array([1, group.mean, group.mean**2, group.variance, group.step, np.log1p(ordinal)])


class Forecasts(Memory):
    kept = ("products", "sums", "rows", "environment", "ended")

    def __init__(self, environments: int) -> None:
        # Old transitions, summed.
        self.products = np.zeros((WIDTH, WIDTH))
        self.sums = np.zeros((environments, WIDTH))
        # Recent ones.
        self.rows = np.zeros((0, WIDTH))
        self.environment = np.zeros(0, np.intp)
        self.ended = np.zeros(0, np.intp)

    def add(self, rows: Floats, environment: Indexes, ended: int) -> None:
        self.rows = np.r_[self.rows, rows]
        self.environment = np.r_[self.environment, environment]
        self.ended = np.r_[self.ended, np.full(len(rows), ended)]
        self.products, self.sums = self._before(ended - WINDOW)
        recent = self.ended >= ended - WINDOW
        self.rows, self.environment = self.rows[recent], self.environment[recent]
        self.ended = self.ended[recent]

    def predict(self, step: int, starts: Floats, environment: Indexes) -> Floats:
        """Fitted to the transitions that ended before the step. NaN while those are too few."""
        products, sums = self._before(step)
        if products[0, 0] < LEAST_ROWS:
            return np.full(len(starts), np.nan)
        scaling = _standardising(products)
        coefficients, offsets = ridge.solve(
            scaling.T @ products @ scaling, sums @ scaling, PENALTY, PENALTY
        )
        forecast: Floats = starts @ scaling[:-1, :-1] @ coefficients + offsets[environment]
        return forecast.clip(0, 1)

    def _before(self, step: int) -> tuple[Floats, Floats]:
        earlier = self.ended < step
        rows = self.rows[earlier]
        sums = ridge.sums_by(self.environment[earlier], rows, len(self.sums))
        return self.products + rows.T @ rows, self.sums + sums


def _standardising(products: Floats) -> Floats:
    """The matrix that gives a row's inputs mean 0 and deviation 1. A constant input becomes 0."""
    mean = products[0, 1:-1] / products[0, 0]
    variance = products.diagonal()[1:-1] / products[0, 0] - mean**2
    varies = variance > 1e-12 * (1 + mean**2)
    scale = varies / np.sqrt(np.where(varies, variance, 1))
    scaling = np.diag(np.r_[1, scale, 1])
    scaling[0, 1:-1] = -mean * scale
    return scaling
