"""How like the batch so far each task is, worked out only for tasks that could win."""

import numpy as np

from training.curriculum.scheduling.shapes import Floats, Indexes
from training.curriculum.scheduling.similarity import Similarity, blocks


class Redundancy:
    """A task's highest similarity to the batch, and to the batch's tasks of its own environment.

    Both only rise as the batch grows, so an out-of-date value can only flatter its task.
    """

    def __init__(
        self, similarity: Similarity, environment: Indexes, penalty: float, at_home: float = 0
    ) -> None:
        self.similarity, self.environment = similarity, environment
        self.penalties = penalty, at_home
        self.batch: list[int] = []
        self.highest = np.zeros(len(environment))
        self.highest_at_home = np.zeros(len(environment))
        self.cost = np.zeros(len(environment))
        # How many of the batch's tasks each task has been compared with.
        self.compared = np.zeros(len(environment), np.intp)

    def take_best(self, candidates: Indexes, score: Floats) -> int:
        """Adds the candidate with the best score less its penalties, the lowest index of equals."""
        bound, width = score[candidates] - self.cost[candidates], 32
        while len(candidates) > width:
            leaders = np.sort(np.argpartition(-bound, width)[:width])
            self.update(candidates[leaders])
            bound[leaders] = score[candidates[leaders]] - self.cost[candidates[leaders]]
            best = leaders[bound[leaders].argmax()]
            rivals = bound > bound[best]
            rivals[: best + 1] |= bound[: best + 1] == bound[best]
            candidates, bound, width = candidates[rivals], bound[rivals], width * 8
        self.update(candidates)
        self.batch.append(int(candidates[(score[candidates] - self.cost[candidates]).argmax()]))
        return self.batch[-1]

    def update(self, tasks: Indexes) -> None:
        for rows in blocks(tasks[self.compared[tasks] < len(self.batch)]):
            columns = np.array(self.batch[self.compared[rows].min() :])
            similarity = self.similarity.between(rows, columns)
            self.highest[rows] = np.maximum(self.highest[rows], similarity.max(axis=1))
            self.cost[rows] = self.penalties[0] * self.highest[rows]
            if self.penalties[1]:
                similarity *= self.environment[rows, None] == self.environment[columns]
                at_home = np.maximum(self.highest_at_home[rows], similarity.max(axis=1))
                self.highest_at_home[rows] = at_home
                self.cost[rows] += self.penalties[1] * at_home
            self.compared[rows] = len(self.batch)
