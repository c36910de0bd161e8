"""Half of a batch covers the environments, and half exploits the highest predicted variance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from training.curriculum.scheduling.envsched import scores
from training.curriculum.scheduling.envsched.history import History
from training.curriculum.scheduling.envsched.neighbours import Neighbours
from training.curriculum.scheduling.envsched.opening import first_batch
from training.curriculum.scheduling.envsched.progress import Progress
from training.curriculum.scheduling.envsched.quotas import Quotas, Selections
from training.curriculum.scheduling.envsched.redundancy import Redundancy
from training.curriculum.scheduling.rewards import Group
from training.curriculum.scheduling.shapes import Choice, Floats, Indexes, Mask, Pick, Pool
from training.curriculum.scheduling.similarity import Similarity
from training.curriculum.scheduling.strategy import Figures, Request, Strategy, explain

HALF_LIVES = 8, 2
SIMILARITY_PENALTY = 0.08
REPEAT_SCALE = 16


class EnvSched(Strategy):
    kept = ("selections", "history", "inside", "across", "progress")

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.concrete = Similarity(pool.concrete)
        self.selections = Selections(self.tasks)
        self.history = History(self.tasks)
        self.inside = Neighbours(self.concrete, 6)
        self.across = Neighbours(Similarity(pool.abstract), 12, family=pool.environment)
        self.progress = Progress(pool, self.concrete)

    def selected(self, step: int, tasks: Indexes) -> None:
        self.selections.add(step, tasks)

    def observe(self, groups: Sequence[Group]) -> None:
        tasks = np.unique([group.task for group in groups])
        newcomers = tasks[self.history.count[tasks] == 0]
        self.history.add(groups)
        self.progress.add(groups)
        self.across.offer(np.arange(self.tasks), newcomers)
        homes = self.pool.environment[newcomers]
        for home in np.unique(homes):
            members = np.flatnonzero(self.pool.environment == home)
            self.inside.offer(members, newcomers[homes == home])

    def choose(self, request: Request) -> Choice:
        quotas = Quotas(self.pool, request, self.selections.recent(request.step))
        if request.step == 0:
            return Choice(first_batch(self.concrete, quotas, request.size), quotas.report())

        figures = self.predict(request.step)
        progress = self.progress.at(request.step)
        paused = request.allowed & (progress <= 0)
        redundancy = Redundancy(self.concrete, self.pool.environment, SIMILARITY_PENALTY)
        rank = figures["variance_rank"]
        picks = [
            *self._cover(request.size - request.size // 2, rank, quotas, redundancy),
            *self._exploit(request.size // 2, rank, ~paused, quotas, redundancy),
        ]
        figures |= {
            "progress": progress,
            "times_chosen": self.selections.count,
            "groups": self.history.count,
        }
        return Choice(
            [replace(pick, figures=pick.figures | explain(pick.task, figures)) for pick in picks],
            quotas.report(),
            dict(zip(np.flatnonzero(paused).tolist(), progress[paused].tolist(), strict=True)),
        )

    def predict(self, step: int) -> Figures:
        evidences = [self.history.evidence(step, half_life) for half_life in HALF_LIVES]
        inside = scores.propagate(self.inside, evidences)
        across = scores.propagate(self.across, evidences)
        long, short = map(scores.blend, evidences, inside, across)
        variance = scores.corrected(scores.fused_variance(long), scores.fused_variance(short))
        return {
            "variance": variance,
            "variance_rank": scores.percentile(variance),
            "mean": long[:, 1],
        }

    def _cover(
        self, count: int, rank: Floats, quotas: Quotas, redundancy: Redundancy
    ) -> Iterator[Pick]:
        environment = self.pool.environment
        earlier = np.bincount(environment, self.selections.count, self.environments)
        for _ in range(count):
            tasks = quotas.eligible()
            tasks = _least(tasks, quotas.taken[environment[tasks]])
            tasks = _least(tasks, earlier[environment[tasks]])
            tasks = _least(tasks, self.history.count[tasks])
            yield _take(tasks, rank, "coverage", quotas, redundancy)

    def _exploit(
        self, count: int, rank: Floats, progressing: Mask, quotas: Quotas, redundancy: Redundancy
    ) -> Iterator[Pick]:
        score = rank / np.sqrt(1 + self.selections.count / REPEAT_SCALE)
        for _ in range(count):
            yield _take(quotas.eligible(progressing), score, "exploitation", quotas, redundancy)


def _least(tasks: Indexes, key: NDArray[Any]) -> Indexes:
    least: Indexes = tasks[key == key.min()]
    return least


def _take(
    candidates: Indexes, score: Floats, reason: str, quotas: Quotas, redundancy: Redundancy
) -> Pick:
    task = redundancy.take_best(candidates, score)
    quotas.take(task)
    figures = {"score": score[task] - redundancy.cost[task], "redundancy": redundancy.highest[task]}
    return Pick(task, reason, {name: float(value) for name, value in figures.items()})
