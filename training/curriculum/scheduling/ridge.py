"""Ridge regression on a few numbers and a one-hot environment, from sums alone."""

import numpy as np

from training.curriculum.scheduling.shapes import Floats, Indexes


def sums_by(key: Indexes, rows: Floats, keys: int) -> Floats:
    return np.stack([np.bincount(key, column, keys) for column in rows.T], axis=1)


def solve(products: Floats, sums: Floats, penalty: float, pooling: float) -> tuple[Floats, Floats]:
    """The coefficients of the intercept and the inputs, and each environment's offset.

    A row is 1, the inputs, then the target. `products` is the sum of the rows' outer products, and
    `sums` the sum of each environment's rows. `penalty` is on the inputs, `pooling` on the offsets.
    The offsets are eliminated first, so the system is no larger for 5,000 environments than for 1.
    """
    shrunk = sums / (sums[:, :1] + pooling)
    system = products - sums.T @ shrunk
    penalties = np.diag([0] + [penalty] * (len(products) - 2))
    coefficients = np.linalg.solve(system[:-1, :-1] + penalties, system[:-1, -1]).astype(float)
    return coefficients, shrunk[:, -1] - shrunk[:, :-1] @ coefficients
