"""Store what episodes do, with one commit shared by everything that waits."""

import asyncio
import contextlib
import logging
import queue
import threading
from typing import Any, NamedTuple

from django.db import IntegrityError, InterfaceError, OperationalError, connection, transaction

from episodes import rows
from episodes.rows import Row

logger = logging.getLogger(__name__)

LARGEST_BATCH = 400


class NotStored(Exception):
    pass


class Conflict(NotStored):
    """The episode exists already, or belongs to another gateway now."""


class _Entry(NamedTuple):
    rows: list[Row]
    stored: asyncio.Future[None]


class Journal:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: list[_Entry] = []
        self._committing = False
        self._batches: queue.SimpleQueue[list[_Entry] | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_batches, name="journal", daemon=True)
        self._writer.start()

    def store(self, entry: list[Row]) -> asyncio.Future[None]:
        """Store all of the rows or none."""
        stored = self._loop.create_future()
        self._waiting.append(_Entry(entry, stored))
        if not self._committing:
            self._committing = True
            self._loop.call_soon(self._send_batch)
        return stored

    def close(self) -> None:
        self._batches.put(None)
        self._writer.join()

    def _send_batch(self) -> None:
        batch, self._waiting = self._waiting[:LARGEST_BATCH], self._waiting[LARGEST_BATCH:]
        self._committing = bool(batch)
        if batch:
            self._batches.put(batch)

    def _acknowledge(self, batch: list[_Entry], errors: list[NotStored | None]) -> None:
        self._send_batch()
        for entry, error in zip(batch, errors, strict=True):
            if entry.stored.done():
                continue
            if error:
                entry.stored.set_exception(error)
            else:
                entry.stored.set_result(None)

    def _write_batches(self) -> None:
        while batch := self._batches.get():
            self._loop.call_soon_threadsafe(self._acknowledge, batch, _attempt(batch))
        connection.close()


def _attempt(batch: list[_Entry]) -> list[NotStored | None]:
    try:
        _commit(batch)
    except (OperationalError, InterfaceError) as error:
        logger.exception("The journal could not commit")
        connection.close()
        return [NotStored(str(error)) for _ in batch]
    except Exception as error:
        if len(batch) == 1:
            return [(Conflict if isinstance(error, IntegrityError) else NotStored)(str(error))]
        middle = len(batch) // 2  # One bad entry must not cost the others their steps.
        return _attempt(batch[:middle]) + _attempt(batch[middle:])
    return [None] * len(batch)


def _commit(batch: list[_Entry]) -> None:
    grouped: dict[rows.Insert, list[tuple[Any, ...]]] = {insert: [] for insert in rows.IN_ORDER}
    for entry in batch:
        for insert, values in entry.rows:
            grouped[insert].append(values)
    statements = [each for insert in grouped for each in insert.statements(grouped[insert])]
    # One statement, which is what a batch of steps comes to, is a transaction already.
    together = transaction.atomic() if len(statements) > 1 else contextlib.nullcontext()
    with together, connection.cursor() as cursor:
        for sql, parameters in statements:
            cursor.execute(sql, parameters)
