"""The first batch, chosen before any result: typical of each environment, and unlike each other."""

import numpy as np

from training.curriculum.scheduling.envsched.quotas import Quotas
from training.curriculum.scheduling.envsched.redundancy import Redundancy
from training.curriculum.scheduling.shapes import Indexes, Pick
from training.curriculum.scheduling.similarity import Similarity


def first_batch(similarity: Similarity, quotas: Quotas, size: int) -> list[Pick]:
    picks = _central(similarity, quotas.environment, np.flatnonzero(quotas.free))
    if len(picks) > size:
        return _spread(similarity, quotas.environment, picks, size)
    redundancy = Redundancy(similarity, quotas.environment, 0.65, at_home=0.35)
    for pick in picks:
        redundancy.batch.append(pick.task)
        quotas.take(pick.task)
    novelty = np.ones(len(quotas.environment))
    while len(picks) < size:
        task = redundancy.take_best(quotas.eligible(), novelty)
        quotas.take(task)
        picks.append(Pick(task, "novel", {"novelty": float(1 - redundancy.cost[task])}))
    return picks


def _central(similarity: Similarity, environment: Indexes, tasks: Indexes) -> list[Pick]:
    tasks = tasks[np.argsort(environment[tasks], kind="stable")]
    picks = []
    for members in np.split(tasks, np.flatnonzero(np.diff(environment[tasks])) + 1):
        centrality = similarity.centrality(members)
        best = centrality.argmax()
        picks.append(Pick(int(members[best]), "central", {"centrality": float(centrality[best])}))
    return picks


def _spread(
    similarity: Similarity, environment: Indexes, picks: list[Pick], size: int
) -> list[Pick]:
    """Starts from the oddest one out, and keeps adding the farthest from those kept."""
    by_task = {pick.task: pick for pick in picks}
    tasks, level = np.array(sorted(by_task)), np.zeros(len(environment))
    redundancy = Redundancy(similarity, environment, 1)
    redundancy.batch.append(int(tasks[similarity.centrality(tasks).argmin()]))
    while len(redundancy.batch) < size:
        tasks = tasks[tasks != redundancy.batch[-1]]
        redundancy.take_best(tasks, level)
    return [by_task[task] for task in redundancy.batch]
