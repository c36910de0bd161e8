"""Each task's nearest tasks, kept up to date as tasks become known."""

import numpy as np

from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.shapes import Floats, Indexes, Mask
from training.curriculum.scheduling.similarity import GRAIN, Similarity, blocks

# An entry is one integer, which sorts by distance and then by task: distance * GRAIN * SPAN + task.
SPAN = 2**31
EMPTY = 3 * GRAIN * SPAN


class Neighbours(Memory):
    kept = ("entries",)

    def __init__(self, similarity: Similarity, length: int, family: Indexes | None = None) -> None:
        """No list holds a task of its owner's `family`. By default, that is the owner alone."""
        tasks = similarity.vectors.shape[0]
        self.similarity = similarity
        self.family = np.arange(tasks) if family is None else family
        self.entries = np.full((tasks, length), EMPTY)

    def offer(self, owners: Indexes, newcomers: Indexes) -> None:
        """Puts newcomers in the lists of the owners that they are near. A pair is offered once."""
        for columns in blocks(newcomers, 128):
            for rows in blocks(owners):
                self._merge(rows, columns)

    def _merge(self, rows: Indexes, columns: Indexes) -> None:
        distance = 1 - self.similarity.between(rows, columns)
        offered = (distance * (GRAIN * SPAN)).astype(np.int64) + columns
        offered[self.family[rows, None] == self.family[columns]] = EMPTY
        changed = offered.min(axis=1) < self.entries[rows, -1]
        merged = np.hstack([self.entries[rows[changed]], offered[changed]])
        merged.sort(axis=1)
        self.entries[rows[changed]] = merged[:, : self.entries.shape[1]]

    def lists(self, owners: Indexes) -> tuple[Indexes, Floats, Mask]:
        """Neighbours and their distances, nearest first, and which places are filled."""
        entries = self.entries[owners]
        return entries & (SPAN - 1), entries // SPAN / GRAIN, entries != EMPTY
