"""A scheduler that has been told a curriculum's history.

The history in the database is the truth. Each process keeps the schedulers that it used last, and
brings one up to date before each choice, so gateways need agree on nothing else.
"""

import contextlib
import heapq
import itertools
import logging
import threading
import time
import zipfile
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any
from uuid import UUID

import numpy as np

from nodes import connections
from rollyard import HubError
from training.curriculum import files, phases
from training.curriculum.models import Curriculum
from training.curriculum.scheduling.shapes import Indexes, Mask, Observation, Pool

logger = logging.getLogger(__name__)

SNAPSHOT_ENTRIES = 200
ENTRIES_AT_ONCE = 100
# What a process keeps, besides the one that it used last. The bytes are those of the pools' files.
MOST_KEPT, MOST_BYTES_KEPT, IDLE_SECONDS = 32, 128 * 1024 * 1024, 3600


class Standing:
    """A curriculum as it stood after the entry `seq`."""

    def __init__(self, curriculum: Curriculum) -> None:
        self.sources = list(curriculum.sources.order_by("position"))
        self.phases = list(curriculum.phases.all())
        names = phases.Names(self.sources)
        self.reaches = [names.reach(phase.rules) for phase in self.phases]
        connections.give_back()
        parts = files.read(curriculum.pool.name)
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

    def catch_up(self, curriculum: Curriculum) -> None:
        while self.seq < curriculum.seq:
            self._replay(curriculum, min(curriculum.seq, self.seq + ENTRIES_AT_ONCE))

    def save_if_due(self, curriculum: Curriculum) -> None:
        if self.seq < curriculum.snapshot_seq + SNAPSHOT_ENTRIES:
            return
        state = {f"scheduler/{name}": part for name, part in self.scheduler.state().items()}
        try:
            name = files.write(curriculum.id, f"after-{self.seq}", state | {"chosen": self.chosen})
        except HubError as outage:  # The history is stored, so this can wait.
            logger.warning("A snapshot of %s has to wait: %s", curriculum.id, outage)
            return
        unchanged = Curriculum.objects.filter(
            id=curriculum.id, snapshot_seq=curriculum.snapshot_seq, deleted_at=None
        )
        is_newest = unchanged.update(snapshot=name, snapshot_seq=self.seq)
        files.discard(curriculum.snapshot.name if is_newest else name)

    def _begin(self, curriculum: Curriculum) -> None:
        from training.curriculum.scheduling.scheduler import Scheduler

        self.scheduler: Scheduler = Scheduler(
            curriculum.strategy, self._pool, curriculum.seed, curriculum.batch_size
        )
        self.chosen: Mask = np.zeros(len(self.environment), bool)
        self.seq = 0

    def _restore(self, curriculum: Curriculum) -> None:
        try:
            parts = files.read(curriculum.snapshot.name)
            self.chosen = parts.pop("chosen")
            self.scheduler.restore({name.partition("/")[2]: parts[name] for name in parts})
            self.seq = curriculum.snapshot_seq
        except (FileNotFoundError, KeyError, ValueError, zipfile.BadZipFile) as error:
            # It was replaced a moment ago, is damaged, or is of an earlier version of the hub.
            logger.warning("%s is replayed without its snapshot: %r", curriculum.id, error)
            self._begin(curriculum)

    def _replay(self, curriculum: Curriculum, last: int) -> None:
        span = {"seq__gt": self.seq, "seq__lte": last}
        batches = curriculum.batches.filter(**span).order_by("seq")
        results = curriculum.results.filter(**span).order_by("seq", "id")
        entries: Iterable[tuple[Any, ...]] = heapq.merge(
            batches.values_list("seq", "step", "tasks"),
            results.values_list("seq", "step", "task", "given"),
            key=itemgetter(0),
        )
        for _, together in itertools.groupby(entries, itemgetter(0)):
            match list(together):
                case [(_, step, tasks)]:
                    self.scheduler.selected(step, tasks)
                    self.chosen[tasks] = True
                case groups:
                    self.scheduler.observe([Observation(s, t, tuple(r)) for _, s, t, r in groups])
        self.seq = last


class _Place:
    def __init__(self, size: int) -> None:
        self.size = size
        self.lock = threading.Lock()
        self.standing: Standing | None = None
        self.used_at = 0.0


_places: OrderedDict[UUID, _Place] = OrderedDict()
_places_lock = threading.Lock()


@contextlib.contextmanager
def up_to_date(curriculum: Curriculum) -> Iterator[Standing]:
    """For this thread alone. It brings the curriculum's own fields up to date too."""
    place = _place(curriculum)
    connections.give_back()
    with place.lock:
        standing, place.standing = place.standing, None  # One that breaks halfway is not kept.
        curriculum.refresh_from_db(fields=["steps", "seq", "snapshot", "snapshot_seq"])
        # One that is ahead has seen a database that was since put back.
        if standing is None or standing.seq > curriculum.seq:
            standing = Standing(curriculum)
        standing.catch_up(curriculum)
        place.standing = standing
        yield standing


def forget(id: UUID) -> None:
    with _places_lock:
        _places.pop(id, None)


def _place(curriculum: Curriculum) -> _Place:
    with _places_lock:
        place = _places.pop(curriculum.id, None) or _Place(curriculum.size)
        place.used_at = time.monotonic()
        while _places and _is_crowded():
            _places.popitem(last=False)
        _places[curriculum.id] = place
        return place


def _is_crowded() -> bool:
    kept = list(_places.values())
    is_idle = kept[0].used_at < time.monotonic() - IDLE_SECONDS
    return is_idle or len(kept) > MOST_KEPT or sum(each.size for each in kept) > MOST_BYTES_KEPT
