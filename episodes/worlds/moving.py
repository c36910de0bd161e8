"""Carry a world's files between storage and an episode's process, a piece at a time."""

import asyncio
import contextlib
import functools
import logging
import tempfile
import time
from collections.abc import Iterator
from typing import IO

from django.conf import settings
from django.db import DatabaseError

from episodes import runners
from episodes.models import Episode, Snapshot, Status
from episodes.runners import Faulted
from episodes.shapes import Fault
from episodes.starting.forking import Furnish
from episodes.storing import rows, transfers
from episodes.worlds import blobs, entering, pruning
from rollyard import HubError
from sandboxes.forks import Fork
from sandboxes.runner.wire import WORLD_PIECE

logger = logging.getLogger(__name__)


async def restorer(record: Episode) -> Furnish:
    """What gives a process the files that the episode began with."""
    return functools.partial(_restore, await asyncio.to_thread(entering.began_with, record))


async def _restore(snapshot: Snapshot | None, fork: Fork) -> None:
    """An outage is passed on as it is, since the caller can try again."""
    await _send(fork, b"")
    if snapshot and snapshot.size:
        with (
            _as_a_fault("read", passed_on=HubError),
            await transfers.run(blobs.open_intact, snapshot) as content,
        ):
            while piece := await asyncio.to_thread(content.read, WORLD_PIECE):
                await _send(fork, piece)


async def save(record: Episode, fork: Fork, *, keep: bool) -> Snapshot:
    """The world's next version, which counts only once its row is stored. Raises `Faulted`."""
    assert record.world_id and record.world_version is not None
    made = Snapshot(world_id=record.world_id, version=record.world_version + 1)
    with _as_a_fault("store"), tempfile.TemporaryFile(dir=settings.SCRATCH_DIR) as content:
        made.size = await _receive(fork, content)
        if made.size and keep:
            store = functools.partial(transfers.run, blobs.store, record.id, content)
            made.file, made.sha256 = await transfers.outlast(store)
    made.held_out = record.held_out and made.size > 0
    with contextlib.suppress(DatabaseError, OSError):  # The sweep tries again.
        if old := await asyncio.to_thread(pruning.trim, record.world_id):
            await transfers.run(blobs.discard, old)
    return made


def end_rows(record: Episode, saved: Snapshot | None) -> list[rows.Row]:
    """What moves the world on. An episode that saved nothing gives up its place instead."""
    if record.status == Status.FAILED:
        return []
    record.writes_world = saved is not None
    return [rows.snapshot(record, saved)] if saved else []


async def _send(fork: Fork, piece: bytes) -> None:
    await runners.ask(fork, {"op": "enter_world", "piece": piece}, settings.LOAD_SECONDS)


async def _receive(fork: Fork, content: IO[bytes]) -> int:
    most, size = settings.WORLD_BYTES, 0
    deadline = time.monotonic() + settings.LOAD_SECONDS
    while True:
        request = {"op": "leave_world", "offset": size, "most_bytes": most}
        seconds = max(1, round(deadline - time.monotonic()))
        piece = (await runners.ask(fork, request, seconds)).piece
        if (size := size + len(piece)) > most:
            detail = f"The world's files are larger than the limit of {most:,} bytes."
            raise Faulted(Fault("environment", "bad_transition", detail))
        await asyncio.to_thread(content.write, piece)
        if len(piece) < WORLD_PIECE:
            return size


@contextlib.contextmanager
def _as_a_fault(verb: str, passed_on: type[Exception] = Faulted) -> Iterator[None]:
    """Each kind of storage has errors of its own, and none may leave an episode half ended."""
    try:
        yield
    except (Faulted, passed_on):
        raise
    except Exception as error:
        logger.error("Could not %s a world: %r", verb, error)
        detail = f"The hub could not {verb} its world: {_cause(error)}."
        raise Faulted(Fault("hub", "exception", detail)) from None


def _cause(error: Exception) -> str:
    """With no path in it."""
    if isinstance(error, HubError):
        return error.detail.removesuffix(".")
    return getattr(error, "strerror", None) or type(error).__name__
