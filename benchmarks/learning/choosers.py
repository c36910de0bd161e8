"""Three ways to choose the learner's batches: the control, a scheduler, and a hub."""

import time
from typing import Any, Protocol

import httpx
import numpy as np

from benchmarks.learning.learner import Learner
from training.curriculum.scheduling.scheduler import Scheduler
from training.curriculum.scheduling.shapes import Floats, Observation, Order, Pool

Results = dict[int, list[float | None]]


class Chooser(Protocol):
    def choose(self, step: int) -> list[int]: ...

    def report(self, step: int, results: Results) -> None: ...


def vectors(learner: Learner) -> tuple[Floats, Floats]:
    if not learner.world.vectors:
        return np.zeros((learner.size, 1)), np.zeros((learner.size, 1))
    return learner.concrete.round(4), learner.abstract.round(4)


class Control:
    """Uniform sampling that shares no code with the strategies. Gains are measured from it."""

    def __init__(self, learner: Learner, seed: int) -> None:
        self.learner, self.rng = learner, np.random.default_rng([seed, 1])

    def choose(self, step: int) -> list[int]:
        drawn = self.rng.choice(self.learner.size, self.learner.world.batch, replace=False)
        return [int(task) for task in drawn]

    def report(self, step: int, results: Results) -> None:
        pass


class InProcess:
    def __init__(self, strategy: str, learner: Learner, seed: int) -> None:
        world = learner.world
        undeclared = np.full((world.environments, 2), np.nan)
        pool = Pool(learner.environment[: learner.size], *vectors(learner), undeclared)
        self.scheduler = Scheduler(strategy, pool, seed)
        self.size, self.allowed = world.batch, np.ones(learner.size, bool)

    def choose(self, step: int) -> list[int]:
        picks = self.scheduler.choose(Order(step, self.size, self.allowed)).picks
        self.scheduler.selected(step, tasks := [pick.task for pick in picks])
        return tasks

    def report(self, step: int, results: Results) -> None:
        self.scheduler.observe([Observation(step, task, tuple(r)) for task, r in results.items()])


class OnHub:
    def __init__(self, hub: httpx.Client, strategy: str, learner: Learner, seed: int) -> None:
        self.hub = hub
        tasks = [
            {
                "id": str(task),
                "environment": f"env-{learner.environment[task]}",
                "text": "",
                "concrete": concrete.tolist(),
                "abstract": abstract.tolist(),
            }
            for task, (concrete, abstract) in enumerate(zip(*vectors(learner), strict=True))
        ]
        settings = {"strategy": strategy, "seed": seed, "batch_size": learner.world.batch}
        created = self._post("/api/v1/curricula", tasks=tasks, **settings)
        self.path = f"/api/v1/curricula/{created['id']}"
        deadline = time.monotonic() + 300
        while (status := hub.get(self.path).raise_for_status().json()["status"]) != "ready":
            if status != "preparing" or time.monotonic() > deadline:
                raise RuntimeError(f"The curriculum is {status}, not ready.")
            time.sleep(0.2)

    def choose(self, step: int) -> list[int]:
        return [int(task["id"]) for task in self._post(f"{self.path}/batches", step=step)["tasks"]]

    def report(self, step: int, results: Results) -> None:
        groups = [{"task": str(task), "rewards": rewards} for task, rewards in results.items()]
        self._post(f"{self.path}/results", step=step, groups=groups)

    def _post(self, path: str, **body: object) -> Any:
        return self.hub.post(path, json=body, timeout=120).raise_for_status().json()
