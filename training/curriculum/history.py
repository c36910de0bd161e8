"""A scheduler that has been told a curriculum's history.

Before each choice it hears the results that have come since the last, at once and in one order.
So a batch depends on which results had come, and not on how they were sent or who was asked.
"""

import logging
import time
import zipfile
from collections import defaultdict
from typing import Any

import numpy as np

from nodes import connections
from rollyard import HubError
from training.curriculum import files, phases
from training.curriculum.models import Curriculum, Phase
from training.curriculum.requests import NewPhase
from training.curriculum.scheduling.shapes import Indexes, Mask, Observation, Pool

logger = logging.getLogger(__name__)

# A snapshot is due when a replay from the last would take so many steps, or so long.
SNAPSHOT_STEPS, SNAPSHOT_SECONDS = 100, 5
STEPS_AT_ONCE = 50


class Standing:
    """A curriculum as it stood after so many `steps`."""

    steps: int

    def __init__(self, curriculum: Curriculum) -> None:
        self.sources = list(curriculum.sources.order_by("position"))
        self.phases = list(curriculum.phases.all())
        self._names = phases.Names(self.sources)
        self._reaches: dict[int | None, phases.Reach] = {}
        connections.give_back()
        parts = _read_pool(curriculum)
        self._ids: list[str] | None = parts.get("ids")
        self.environment: Indexes = parts["environment"].astype(np.intp)
        ranges = np.array([(each.low, each.high) for each in self.sources], dtype=float)
        vectors = parts["concrete"], parts.get("abstract", parts["concrete"])
        self._pool = Pool(self.environment, *vectors, ranges)
        self._begin(curriculum)
        if curriculum.snapshot:
            self._restore(curriculum)

    def task_id(self, task: int) -> str:
        if self._ids:
            return self._ids[task]
        source = self.sources[int(self.environment[task])]
        return source.task_id(task - source.first)

    def reach(self, phase: Phase | None) -> phases.Reach:
        if (position := phase.position if phase else None) not in self._reaches:
            self._reaches[position] = self._names.reach(phase.rules if phase else NewPhase())
        return self._reaches[position]

    def catch_up(self, curriculum: Curriculum) -> None:
        while self.steps < curriculum.steps:
            steps = range(self.steps, min(self.steps + STEPS_AT_ONCE, curriculum.steps))
            batches = curriculum.batches.filter(step__gte=steps.start, step__lt=steps.stop)
            news = _news(curriculum, steps)
            for step, tasks in list(batches.order_by("step").values_list("step", "tasks")):
                self._hear(news[step])
                self.take(tasks)

    def hear_news(self, curriculum: Curriculum) -> None:
        """The next step must be sealed."""
        self._hear(_news(curriculum, range(self.steps, self.steps + 1))[self.steps])

    def take(self, tasks: list[int]) -> None:
        """As the next step's batch."""
        self.scheduler.selected(self.steps, tasks)
        self.chosen[tasks] = True
        self.steps, self._has_heard = self.steps + 1, False

    def save_if_due(self, curriculum: Curriculum) -> None:
        """Straight after `take`."""
        unsaved = self.steps - curriculum.snapshot_steps
        if unsaved < SNAPSHOT_STEPS and unsaved * self._hearing_seconds < SNAPSHOT_SECONDS:
            return
        state = {f"scheduler/{name}": part for name, part in self.scheduler.state().items()}
        state["chosen"] = self.chosen
        try:
            name = files.write(curriculum.id, f"after-{self.steps}", state)
        except HubError as outage:  # The history is stored, so this can wait.
            logger.warning("A snapshot of %s has to wait: %s", curriculum.id, outage)
            return
        unchanged = Curriculum.objects.filter(
            id=curriculum.id, snapshot_steps=curriculum.snapshot_steps, deleted_at=None
        )
        is_newest = unchanged.update(snapshot=name, snapshot_steps=self.steps)
        files.discard(curriculum.snapshot.name if is_newest else name)

    def _hear(self, news: list[Observation]) -> None:
        if self._has_heard:
            return
        began = time.thread_time()
        self.scheduler.observe(news)
        self._has_heard, self._hearing_seconds = True, time.thread_time() - began

    def _begin(self, curriculum: Curriculum) -> None:
        from training.curriculum.scheduling.scheduler import Scheduler

        self.scheduler: Scheduler = Scheduler(curriculum.strategy, self._pool, curriculum.seed)
        self.chosen: Mask = np.zeros(len(self.environment), bool)
        self.steps, self._has_heard, self._hearing_seconds = 0, False, 0.0

    def _restore(self, curriculum: Curriculum) -> None:
        try:
            parts = files.read(curriculum.snapshot.name)
            self.chosen = parts.pop("chosen")
            self.scheduler.restore({name.partition("/")[2]: parts[name] for name in parts})
            self.steps = curriculum.snapshot_steps
        except (FileNotFoundError, KeyError, ValueError, zipfile.BadZipFile) as error:
            # It was replaced a moment ago, is damaged, or is of an earlier version of the hub.
            logger.warning("%s is replayed without its snapshot: %r", curriculum.id, error)
            self._begin(curriculum)


def _read_pool(curriculum: Curriculum) -> dict[str, Any]:
    try:
        return files.read(curriculum.pool.name)
    except (FileNotFoundError, zipfile.BadZipFile):
        detail = f"The hub's storage has lost {curriculum.pool.name}, this curriculum's pool."
        hint = "Ask the hub's operator to put it back, or make another curriculum."
        raise HubError(409, "not_ready", detail, hint) from None


def _news(curriculum: Curriculum, steps: range) -> dict[int, list[Observation]]:
    """What each of these steps is the first to know."""
    results = curriculum.results.filter(known_from__gte=steps.start, known_from__lt=steps.stop)
    rows = results.values_list("known_from", "step", "task", "given")
    news = defaultdict(list)
    for known_from, step, task, scored, failed in sorted(map(_in_order, rows)):
        news[known_from].append(Observation(step, task, (*scored, *[None] * failed)))
    return news


def _in_order(
    row: tuple[int, int, int, list[float | None]],
) -> tuple[int, int, int, list[float], int]:
    """The rewards too, since their order would change how a sum is rounded."""
    known_from, step, task, given = row
    scored = sorted(reward for reward in given if reward is not None)
    return known_from, step, task, scored, len(given) - len(scored)
