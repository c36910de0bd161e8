"""Add the episodes that have ended to the index."""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterable, Iterator
from operator import attrgetter, itemgetter
from typing import Any

from episodes.finding import grams, texts
from episodes.finding.index import file
from episodes.finding.selections import FACETS, microseconds
from episodes.models import OPEN, Episode

BATCH = 500
# A long episode is several documents, so that none has every term, or has to fit in memory.
DOCUMENT_CHARACTERS = 32_000
HELD_CHARACTERS = 4_000_000

_FACETS = ", ".join(FACETS)
_SOME_FACETS = ", ".join("?" * len(FACETS))
_facets_of = attrgetter(*FACETS.values())


def catch_up(seconds: float) -> bool:
    """Work for about this long at most, and say whether nothing is left."""
    if not file.is_supported():
        return True
    deadline = time.monotonic() + seconds
    with contextlib.closing(sqlite3.connect(file.path(), timeout=1, isolation_level=None)) as index:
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
        ended = list(waited.exclude(status__in=OPEN).values_list(*columns, named=True))
        index.executemany("DELETE FROM waiting WHERE row = ?", [[each.row] for each in ended])
        _add(index, ended)
    row = progress.row
    while batch := list(stored.filter(row__gt=row).values_list(*columns, named=True)[:BATCH]):
        unended = [[each.row] for each in batch if each.status in OPEN]
        index.executemany("INSERT INTO waiting VALUES (?)", unended)
        _add(index, [each for each in batch if each.status not in OPEN])
        row = batch[-1].row
        index.execute("UPDATE progress SET row = ?, id = ?", (row, batch[-1].id.bytes))
        if time.monotonic() > deadline:
            return False
    return True


def _add(index: sqlite3.Connection, ended: list[Any]) -> None:
    writer = _Writer(index)
    episodes = {episode.id: episode for episode in ended}
    for id, pieces in itertools.groupby(texts.of_episodes(list(episodes)), itemgetter(0)):
        writer.add(episodes.pop(id), map(itemgetter(1), pieces))
    for silent in episodes.values():
        writer.add(silent, [])
    writer.flush()


class _Writer:
    def __init__(self, index: sqlite3.Connection) -> None:
        self._index = index
        self._cohorts: dict[tuple[object, ...], int] = {}
        self._next_documents: dict[int, int] = {}
        self._entries: list[tuple[object, ...]] = []
        self._documents: list[tuple[int, tuple[object, ...], str, str]] = []
        self._size = 0

    def add(self, episode: Any, pieces: Iterable[str]) -> None:
        at = microseconds(episode.created_at)
        key = self._cohort(_facets_of(episode)), at, episode.id.bytes
        audience = file.audience(episode.release__environment, episode.held_out, episode.player)
        second = file.first_document(at)
        first = last = self._next_documents.get(second) or self._free_document(second)
        for last, body in enumerate(_bodies(pieces), first):
            self._documents.append((last, key, audience, body))
            self._size += len(body)
            if self._size > HELD_CHARACTERS:
                self.flush()
        self._next_documents[second] = last + 1
        self._entries.append((*key, episode.index, episode.reward, first, last))

    def flush(self) -> None:
        # FTS5 starts a new segment whenever a number is lower than the one before.
        documents = sorted(self._documents)
        bodies = ((number, *key, body.encode()) for number, key, _, body in documents)
        terms = ((number, f"{who} {grams.of_text(body)}") for number, _, who, body in documents)
        self._index.executemany("INSERT INTO documents VALUES (?, ?, ?, ?, ?)", bodies)
        self._index.executemany("INSERT INTO terms (rowid, grams) VALUES (?, ?)", terms)
        self._index.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", self._entries)
        self._documents, self._entries, self._size = [], [], 0

    def _cohort(self, facets: tuple[object, ...]) -> int:
        if facets not in self._cohorts:
            add = f"INSERT OR IGNORE INTO cohorts ({_FACETS}) VALUES ({_SOME_FACETS})"
            find = f"SELECT cohort FROM cohorts WHERE ({_FACETS}) = ({_SOME_FACETS})"
            self._index.execute(add, facets)
            (self._cohorts[facets],) = self._index.execute(find, facets).fetchone()
        return self._cohorts[facets]

    def _free_document(self, first: int) -> int:
        sql = "SELECT coalesce(max(document), 0) FROM documents WHERE document < ?"
        (last,) = self._index.execute(sql, [first + file.DOCUMENTS_A_SECOND]).fetchone()
        return max(first, int(last) + 1)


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
