"""Store what episodes do, with one commit shared by everything that waits."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db import IntegrityError, connection, transaction

from episodes import outages
from episodes.storing import rows
from episodes.storing.inserts import Insert
from episodes.storing.rows import Row
from nodes import tallies

logger = logging.getLogger(__name__)

LARGEST_BATCH = 400
REST_SECONDS = 0.5


class NotStored(Exception):
    pass


class Conflict(NotStored):
    """The episode exists already, or belongs to another gateway now."""


class _Closed(Exception):
    pass


class _Entry(NamedTuple):
    rows: list[Row]
    stored: asyncio.Future[None]


class Journal:
    """In an outage it keeps what it was given, and tries until that is stored."""

    def __init__(self) -> None:
        self.obstacle = ""  # Why it is waiting, if it is.
        self.outages = 0
        self.busy_since = 0.0  # When it began the commit that it is at, if it is at one.
        self._closing = threading.Event()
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
        self._closing.set()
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
        with contextlib.suppress(_Closed):
            while batch := self._batches.get():
                self.busy_since = time.monotonic()
                errors = self._attempt(batch)
                tallies.COMMITS.add(time.monotonic() - self.busy_since)
                tallies.BATCHES.add(len(batch))
                self.busy_since = 0
                self._loop.call_soon_threadsafe(self._acknowledge, batch, errors)
        connection.close()

    def _attempt(self, batch: list[_Entry], tries: int = 0) -> list[NotStored | None]:
        while True:
            try:
                # A connection can break after its commit, and before the word of it.
                if not (tries and _is_stored(batch)):
                    _commit(batch)
            except Exception as error:
                if not _is_outage(error):
                    return self._single_out(batch, error, tries)
                self._wait_out(error, tries := tries + 1)
            else:
                self._carry_on()
                return [None] * len(batch)

    def _single_out(
        self, batch: list[_Entry], error: Exception, tries: int
    ) -> list[NotStored | None]:
        """One bad entry must not cost the others their steps."""
        self._carry_on()
        if middle := len(batch) // 2:
            return self._attempt(batch[:middle], tries) + self._attempt(batch[middle:], tries)
        with contextlib.suppress(*outages.ERRORS):
            if tries and _is_stored(batch):  # The try that broke off has landed since.
                return [None]
        return [(Conflict if isinstance(error, IntegrityError) else NotStored)(str(error))]

    def _wait_out(self, error: Exception, tries: int) -> None:
        connection.close()
        if tries == 1:  # The connection may only have been stale.
            return
        if not self.obstacle:
            self.outages += 1
            logger.error("The journal is waiting for the database: %s", error)
        is_full = "disk is full" in str(error) or "No space left" in str(error)
        self.obstacle = outages.DISK_FULL if is_full else "Its database is out of reach."
        if self._closing.wait(REST_SECONDS):
            raise _Closed

    def _carry_on(self) -> None:
        if self.obstacle:
            logger.warning("The journal is storing again")
            self.obstacle = ""


def _is_outage(error: Exception) -> bool:
    """PostgreSQL's class 54 is for a statement beyond its limits, which waiting will not mend."""
    state = getattr(error.__cause__, "sqlstate", None) or ""
    return isinstance(error, outages.ERRORS) and not state.startswith("54")


def _is_stored(batch: list[_Entry]) -> bool:
    """A batch is one transaction, so one of its rows tells."""
    telling = (row for entry in batch for row in entry.rows if not row.insert.is_repeatable)
    if (row := next(telling, None)) is None:
        return False
    with connection.cursor() as cursor:
        cursor.execute(*row.insert.search(row.values))
        return bool(cursor.fetchall())


def _commit(batch: list[_Entry]) -> None:
    commit(row for entry in batch for row in entry.rows)


def commit(batch: Iterable[Row]) -> None:
    grouped: dict[Insert, list[tuple[Any, ...]]] = {insert: [] for insert in rows.IN_ORDER}
    for insert, values in batch:
        grouped[insert].append(values)
    statements = [each for insert in grouped for each in insert.statements(grouped[insert])]
    if connection.vendor == "postgresql":  # Sent together they are one transaction, and one trip.
        joined = [value for _, parameters in statements for value in parameters]
        statements = [("; ".join(sql for sql, _ in statements), joined)]
    # One statement, which is what a batch of steps comes to, is a transaction already.
    together = transaction.atomic() if len(statements) > 1 else contextlib.nullcontext()
    with together, connection.cursor() as cursor:
        for sql, parameters in statements:
            cursor.execute(sql, parameters)
