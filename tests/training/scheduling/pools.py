"""Small pools, and a loop that plays them."""

import numpy as np
from scipy import sparse

from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.scheduler import Scheduler
from training.curriculum.scheduling.shapes import Observation, Order, Pool


def pool_of(sizes, kind="dense", seed=0, declared=(np.nan, np.nan)):
    """Its environments are interleaved, so that nothing can rely on their order."""
    rng = np.random.default_rng(seed)
    environment = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    concrete, abstract = (_vectors(len(environment), kind, rng) for _ in range(2))
    return Pool(environment, concrete, abstract, np.tile(declared, (len(sizes), 1)).astype(float))


def _vectors(tasks, kind, rng):
    if kind == "none":
        return sparse.csr_matrix((tasks, 1), dtype=np.float32)
    if kind == "equal":
        return np.full((tasks, 4), 0.5)
    rows = rng.normal(0.3, 1, (tasks, 8))
    if kind == "sparse":
        # A few terms are in most rows and the rest are rare, as in text.
        rows = rng.random((tasks, 60)) * (rng.random((tasks, 60)) < 1 / np.arange(1, 61))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return sparse.csr_matrix(rows) if kind == "sparse" else rows


def placed(environment, vectors):
    vectors = np.array(vectors, dtype=float)
    ranges = np.tile([0.0, 1.0], (max(environment) + 1, 1))
    return Pool(np.array(environment), vectors, vectors, ranges)


def group(step, task, *rewards):
    return Group.of(step, task, np.array(rewards, dtype=float))


def mixed(step, task):
    """Quarter marks at a rate that belongs to the task, with some failed episodes."""
    rng = np.random.default_rng([step, task])
    marks = rng.binomial(4, task * 0.37 % 1, 6) / 4
    return tuple(None if rng.random() < 0.1 else float(mark) for mark in marks)


class Run:
    def __init__(self, strategy, pool, size, seed=0, rewards=mixed):
        self.scheduler = Scheduler(strategy, pool, seed)
        self.pool, self.size, self.rewards = pool, size, rewards
        self.allowed, self.weights = np.ones(len(pool.environment), bool), None
        self.choices, self.batches = [], []

    def ask(self):
        order = Order(len(self.batches), self.size, self.allowed, self.weights)
        return self.scheduler.choose(order)

    def select(self):
        choice = self.ask()
        tasks = [pick.task for pick in choice.picks]
        self.scheduler.selected(len(self.batches), tasks)
        self.choices.append(choice)
        self.batches.append(tasks)

    def results(self, step):
        return [Observation(step, task, self.rewards(step, task)) for task in self.batches[step]]

    def play(self, steps):
        for _ in range(steps):
            self.select()
            self.scheduler.observe(self.results(len(self.batches) - 1))
        return self

    def given(self, steps=slice(None)):
        """How many tasks each environment gave, by step."""
        count = len(self.pool.ranges)
        homes = self.pool.environment[self.batches[steps]]
        return np.array([np.bincount(each, minlength=count) for each in homes])
