"""Add the episodes that have ended to the index."""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from episodes.finding import grams, texts
from episodes.finding.index import file
from episodes.finding.selections import FACETS, microseconds
from episodes.models import OPEN, Episode

BATCH = 500
# A long episode is several documents, so that none has every term, or has to fit in memory.
DOCUMENT_CHARACTERS = 32_000

_FACETS = ", ".join(FACETS)
_SOME_FACETS = ", ".join("?" * len(FACETS))


def catch_up(seconds: float) -> bool:
    """Work for about this long at most, and say whether nothing is left."""
    if not file.is_supported():
        return True
    deadline = time.monotonic() + seconds
    with contextlib.closing(sqlite3.connect(file.path(), timeout=0, isolation_level=None)) as index:
        try:
            index.executescript(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "PRAGMA cache_size = -64000; BEGIN IMMEDIATE"
            )
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            return False  # Another sweep is at it.
        with index:
            return _fill(index, file.progress(index) or _start_over(index), deadline)


def _start_over(index: sqlite3.Connection) -> file.Progress:
    for name, definition in file.SCHEMA.items():
        index.execute(f"DROP TABLE IF EXISTS {name}")
        index.execute(f"CREATE {definition}")
    index.execute("INSERT INTO progress VALUES (0, NULL)")
    return file.Progress(0, [])


def _fill(index: sqlite3.Connection, progress: file.Progress, deadline: float) -> bool:
    columns = ("row", "id", "created_at", "index", "reward", *FACETS.values())
    stored = Episode.objects.annotate(row=file.ROW).order_by("row")
    for start in range(0, len(progress.waiting), BATCH):
        waited = stored.filter(row__in=progress.waiting[start : start + BATCH])
        _add(index, list(waited.exclude(status__in=OPEN).values_list(*columns, named=True)))
    row = progress.row
    while batch := list(stored.filter(row__gt=row).values_list(*columns, named=True)[:BATCH]):
        index.executemany("INSERT INTO waiting VALUES (?)", [(each.row,) for each in batch])
        _add(index, [each for each in batch if each.status not in OPEN])
        row = batch[-1].row
        index.execute("UPDATE progress SET row = ?, id = ?", (row, batch[-1].id.bytes))
        if time.monotonic() > deadline:
            return False
    return True


def _add(index: sqlite3.Connection, ended: list[Any]) -> None:
    episodes = {episode.id: episode for episode in ended}
    for id, pieces in itertools.groupby(texts.of_episodes(list(episodes)), itemgetter(0)):
        _add_episode(index, episodes.pop(id), map(itemgetter(1), pieces))
    for silent in episodes.values():
        _add_episode(index, silent, [])
    index.executemany("DELETE FROM waiting WHERE row = ?", [(each.row,) for each in ended])


def _add_episode(index: sqlite3.Connection, episode: Any, pieces: Iterable[str]) -> None:
    at = microseconds(episode.created_at)
    key = _cohort(index, [getattr(episode, path) for path in FACETS.values()]), at, episode.id.bytes
    audience = file.audience(episode.release__environment, episode.held_out, episode.player)
    first = last = _free_document(index, at)
    for last, body in enumerate(_bodies(pieces), first):
        index.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?)", (last, *key, body.encode()))
        terms = f"{audience} {grams.of_text(body)}"
        index.execute("INSERT INTO terms (rowid, grams) VALUES (?, ?)", (last, terms))
    entry = (*key, episode.index, episode.reward, first, last)
    index.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", entry)


def _cohort(index: sqlite3.Connection, facets: list[object]) -> int:
    find = f"SELECT cohort FROM cohorts WHERE ({_FACETS}) = ({_SOME_FACETS})"
    add = f"INSERT INTO cohorts ({_FACETS}) VALUES ({_SOME_FACETS}) RETURNING cohort"
    return int((index.execute(find, facets).fetchone() or index.execute(add, facets).fetchone())[0])


def _free_document(index: sqlite3.Connection, at: int) -> int:
    first = file.first_document(at)
    (last,) = index.execute(
        "SELECT max(document) FROM documents WHERE document < ?", [first + file.DOCUMENTS_A_SECOND]
    ).fetchone()
    return max(first, int(last or 0) + 1)


def _bodies(pieces: Iterable[str]) -> Iterator[str]:
    """At least one, if only an empty one."""
    body: list[str] = []
    size = 0
    for piece in pieces:
        if size > DOCUMENT_CHARACTERS:
            yield "\n".join(body)
            body, size = [], 0
        body.append(piece)
        size += len(piece)
    yield "\n".join(body)
