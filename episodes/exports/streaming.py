"""Send an export while it is made, without keeping the gateway from its live episodes."""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import NamedTuple

from asgiref.sync import sync_to_async

from episodes.exports import formats, reading
from episodes.finding.selections import Selection
from episodes.shapes import Json

TURN_SECONDS = 0.02
TURN_BYTES = 1024 * 1024
# A proxy can make a cut reply look whole, so a client may ask for this after the file.
RECEIPT = b"\nrollyard-export-complete %020d\n"


class Format(NamedTuple):
    content_type: str
    records: Callable[[Selection], Iterator[Json | None]]
    writer: Callable[[], formats.Writer]


def _parquet() -> formats.Writer:
    from episodes.exports.parquet import Parquet

    return Parquet()


FORMATS = {
    "jsonl": Format("application/jsonl", reading.trajectories, formats.JsonLines),
    "parquet": Format("application/vnd.apache.parquet", reading.trajectories, _parquet),
    "csv": Format("text/csv; charset=utf-8", reading.summaries, formats.Csv),
}


def pieces(format: Format, selection: Selection, *, receipt: bool = False) -> Iterator[bytes]:
    writer, count = format.writer(), 0
    for record in format.records(selection):
        count += record is not None
        yield writer.add(record) if record else b""
    yield writer.finish()
    if receipt:
        yield RECEIPT % count


async def paced(pieces: Iterable[bytes]) -> AsyncIterator[bytes]:
    """Work in short turns, and rest as long as each took: steps need the same interpreter.

    Django would read any other kind of iterator to its end before it sent a byte.
    """
    take_turn = sync_to_async(functools.partial(next, _turns(pieces), None))
    while True:
        began = time.monotonic()
        if (chunk := await take_turn()) is None:
            return
        worked = time.monotonic() - began
        yield chunk
        await asyncio.sleep(worked)


def _turns(pieces: Iterable[bytes]) -> Iterator[bytes]:
    chunk, deadline = bytearray(), time.monotonic() + TURN_SECONDS
    for piece in pieces:
        chunk += piece
        if len(chunk) >= TURN_BYTES or time.monotonic() > deadline:
            yield bytes(chunk)
            chunk, deadline = bytearray(), time.monotonic() + TURN_SECONDS
    yield bytes(chunk)
