"""The schedulers that this process keeps.

They are only caches of the history in the database, so gateways need agree on nothing else.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from uuid import UUID

from django.conf import settings

from nodes import connections
from rollyard import HubError
from training.curriculum.models import Curriculum

if TYPE_CHECKING:
    from training.curriculum.history import Standing

MOST_KEPT = 32
IDLE_SECONDS = 3600


@dataclass
class _Place:
    # That of the pool's file.
    size: int
    lock: threading.Lock = field(default_factory=threading.Lock)
    standing: Standing | None = None
    used_at: float = 0


_places: OrderedDict[UUID, _Place] = OrderedDict()
_places_lock = threading.Lock()
_has_tidier = threading.Event()


@contextlib.contextmanager
def up_to_date(curriculum: Curriculum) -> Iterator[Standing]:
    """For this thread alone. It brings the curriculum's own fields up to date too."""
    from training.curriculum.history import Standing  # It brings NumPy.

    place = _place(curriculum)
    connections.give_back()
    with place.lock:
        curriculum.refresh_from_db(fields=["steps", "snapshot", "snapshot_steps"])
        standing, place.standing = place.standing, None  # One that breaks halfway is not kept.
        # One that is ahead has seen a database that was since put back.
        if standing is None or standing.steps > curriculum.steps:
            standing = Standing(curriculum)
        standing.catch_up(curriculum)
        try:
            yield standing
        except HubError:
            place.standing = standing
            raise
        place.standing = standing


def forget(id: UUID) -> None:
    with _places_lock:
        _places.pop(id, None)


def _place(curriculum: Curriculum) -> _Place:
    with _places_lock:
        place = _places.pop(curriculum.id, None) or _Place(curriculum.size)
        place.used_at = time.monotonic()
        while _places and _is_crowded(place):
            _places.popitem(last=False)
        _places[curriculum.id] = place
        if not _has_tidier.is_set():
            _has_tidier.set()
            threading.Thread(target=_keep_tidy, name="curricula", daemon=True).start()
        return place


def _is_crowded(new: _Place) -> bool:
    size = new.size + sum(each.size for each in _places.values())
    return len(_places) >= MOST_KEPT or size > settings.CURRICULA_CACHE_BYTES


def _keep_tidy() -> None:
    """No trainer says that it has finished, and a large pool holds hundreds of megabytes."""
    while True:
        time.sleep(60)
        _forget_idle()


def _forget_idle() -> None:
    with _places_lock:
        limit = time.monotonic() - IDLE_SECONDS
        for id in [id for id, place in _places.items() if place.used_at < limit]:
            del _places[id]
