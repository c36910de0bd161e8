"""Dot products between tasks, for dense and sparse vectors alike."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from training.curriculum.scheduling.shapes import Floats, Indexes, Vectors

# Similarities are whole multiples of 1 / GRAIN. BLAS sums in an order that depends on a row's
# position, and without rounding two copies of a task would not tie.
GRAIN = 2**30
BLOCK = 4096


def blocks(tasks: Indexes, size: int = BLOCK) -> Iterator[Indexes]:
    return (tasks[start : start + size] for start in range(0, len(tasks), size))


def rounded(products: Floats) -> Floats:
    grained: Floats = np.rint(products.clip(-1, 1) * GRAIN) / GRAIN
    return grained


def _products(many: Vectors, few: Vectors) -> Floats:
    """Nearly all pairs share a term, so it is quicker to fill in the few, over their own terms."""
    if few.shape[1] > BLOCK:
        terms = np.flatnonzero(np.bincount(few.indices))
        many, few = many[:, terms], few[:, terms]
    products: Floats = many @ few.T.toarray(order="C")
    return products


class Similarity:
    def __init__(self, vectors: Vectors) -> None:
        self.vectors = vectors
        self.sparse = not isinstance(vectors, np.ndarray)

    def between(self, rows: Indexes, columns: Indexes) -> Floats:
        if self.sparse and self.vectors.shape[0] <= BLOCK:
            return self._table[rows[:, None], columns] / GRAIN
        left, right = self._of(rows), self._of(columns)
        if not self.sparse:
            return rounded(left @ right.T)
        few_columns = len(columns) <= len(rows)
        return rounded(_products(left, right) if few_columns else _products(right, left).T)

    def centrality(self, tasks: Indexes) -> Floats:
        """Each task's mean similarity to all of these, counting 1 for itself."""
        if len(tasks) <= BLOCK:
            rows = self._of(tasks)
            return self._centrality(rows, rows.T @ np.ones(len(tasks)), len(tasks))
        total = sum(self._of(block).T @ np.ones(len(block)) for block in blocks(tasks))
        return np.concatenate(
            [self._centrality(self._of(block), total, len(tasks)) for block in blocks(tasks)]
        )

    def _centrality(self, rows: Vectors, total: Vectors, count: int) -> Floats:
        own = (rows.power(2) if self.sparse else rows**2) @ np.ones(rows.shape[1])
        return rounded((rows @ total - own + 1) / count)

    def _of(self, tasks: Indexes) -> Vectors:
        rows = self.vectors[tasks]
        if not self.sparse:
            return rows.astype(float, copy=False)
        rows.data = rows.data.astype(float, copy=False)  # The matrix's `astype` sorts it as well.
        return rows

    @cached_property
    def _table(self) -> Indexes:
        """Every pair of a pool that fits in one block: long sparse rows are slow to multiply."""
        vectors = self.vectors.astype(float)
        count, width = vectors.shape
        # The commonest terms make most of the work, which BLAS does many times faster.
        common = np.bincount(vectors.indices, minlength=width) > count / 24
        rare = vectors[:, ~common]
        products = (rare @ rare.T).toarray()
        for terms in blocks(np.flatnonzero(common), 1024):
            dense = vectors[:, terms].toarray()
            products += dense @ dense.T
        return (rounded(products) * GRAIN).astype(np.int32)
