"""Short dense vectors, whose dot products are close to those of long sparse ones."""

import numpy as np
from scipy.sparse.linalg import norm
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from training.curriculum.scheduling.shapes import Vectors


class Sketch:
    """Half of its numbers are a row's place along a sample's main directions, which is exact.
    The rest are a random projection of what those leave, which is right on average. So tasks that
    the sample has nothing like still differ from each other.
    """

    def __init__(self, sample: Vectors, width: int) -> None:
        main = randomized_svd(sample, min(width // 2, *sample.shape), n_iter=2, random_state=0)[2]
        self._map = np.empty((sample.shape[1], width), np.float32)
        self._map[:, : len(main)] = main.T
        rest = self._map[:, len(main) :]
        rest[:] = np.random.default_rng(0).standard_normal(rest.shape, np.float32)
        rest /= np.sqrt(rest.shape[1])
        rest -= main.T @ (main @ rest)

    def of(self, rows: Vectors) -> Vectors:
        """Each keeps its length."""
        return normalize(rows @ self._map) * norm(rows, axis=1)[:, None]
