"""Add the episodes that have ended to the index."""

import contextlib
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from uuid import UUID

from episodes.finding import grams
from episodes.finding.index import documents
from episodes.finding.index.sqlite import file
from episodes.finding.selections import FACETS, microseconds
from episodes.models import OPEN, Episode

_FACETS = ", ".join(FACETS)
_SOME_FACETS = ", ".join("?" * len(FACETS))


def catch_up(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    with contextlib.ExitStack() as stack:
        try:
            index = stack.enter_context(_writing(patience=1))
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            return False  # Another sweep is at it.
        return _fill(index, file.progress(index) or _start_over(index), deadline)


def forget_text(ids: Collection[UUID]) -> None:
    with _writing() as index:
        if file.progress(index) is None:
            _start_over(index)
        rows = Episode.objects.filter(id__in=ids).values_list(*documents.COLUMNS, named=True)
        writer = _Writer(index)
        _add(index, [each for each in rows.order_by("created_at") if writer.remove(each)])


def discard() -> None:
    with _writing() as index:
        _start_over(index)


@contextlib.contextmanager
def _writing(patience: float = 120) -> Iterator[sqlite3.Connection]:
    connection = sqlite3.connect(file.path(), timeout=patience, isolation_level=None)
    with contextlib.closing(connection) as index:
        index.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "PRAGMA cache_size = -64000; BEGIN IMMEDIATE"
        )
        with index:
            yield index


def _start_over(index: sqlite3.Connection) -> file.Progress:
    for name, definition in file.SCHEMA.items():
        index.execute(f"DROP TABLE IF EXISTS {name}")
        index.execute(f"CREATE {definition}")
    index.execute("INSERT INTO progress VALUES (0, NULL)")
    return file.Progress(0, [])


def _fill(index: sqlite3.Connection, progress: file.Progress, deadline: float) -> bool:
    columns, size = ("row", *documents.COLUMNS), documents.BATCH
    stored = Episode.objects.without_audits().annotate(row=file.ROW).order_by("row")
    for start in range(0, len(progress.waiting), size):
        waited = stored.filter(row__in=progress.waiting[start : start + size])
        ended = list(waited.exclude(status__in=OPEN).values_list(*columns, named=True))
        index.executemany("DELETE FROM waiting WHERE row = ?", [[each.row] for each in ended])
        _add(index, ended)
    row = progress.row
    while batch := list(stored.filter(row__gt=row).values_list(*columns, named=True)[:size]):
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
    for episode, bodies in documents.of_episodes(ended):
        writer.add(episode, bodies)
    writer.flush()


class _Writer:
    def __init__(self, index: sqlite3.Connection) -> None:
        self._index = index
        self._cohorts: dict[tuple[object, ...], int] = {}
        self._next_documents: dict[int, int] = {}
        self._entries: list[tuple[object, ...]] = []
        self._documents: list[tuple[int, tuple[object, ...], str, str]] = []
        self._size = 0

    def add(self, episode: Any, bodies: Iterable[str]) -> None:
        at = microseconds(episode.created_at)
        key = self._cohort(documents.facets_of(episode)), at, episode.id.bytes
        audience = documents.audience_of(episode)
        second = file.first_document(at)
        first = last = self._next_documents.get(second) or self._free_document(second)
        for last, body in enumerate(bodies, first):
            self._documents.append((last, key, audience, body))
            self._size += len(body)
            if self._size > documents.HELD_CHARACTERS:
                self.flush()
        self._next_documents[second] = last + 1
        self._entries.append((*key, episode.index, episode.reward, first, last))

    def remove(self, episode: Any) -> bool:
        """Whether it was there."""
        at = microseconds(episode.created_at)
        key = self._cohort(documents.facets_of(episode)), at, episode.id.bytes
        entry = "FROM entries WHERE (cohort, at, id) = (?, ?, ?)"
        sql = f"SELECT first_document, last_document {entry}"
        if not (numbers := self._index.execute(sql, key).fetchone()):
            return False
        its = "FROM documents WHERE document BETWEEN ? AND ?"
        for number, body in self._index.execute(f"SELECT document, body {its}", numbers):
            # FTS5 keeps no copy of a document's terms, so it has to be told them.
            terms = f"{documents.audience_of(episode)} {grams.of_text(body.decode())}"
            sql = "INSERT INTO terms (terms, rowid, grams) VALUES ('delete', ?, ?)"
            self._index.execute(sql, (number, terms))
        self._index.execute(f"DELETE {its}", numbers)
        self._index.execute(f"DELETE {entry}", key)
        return True

    def flush(self) -> None:
        # FTS5 starts a new segment whenever a number is lower than the one before.
        held = sorted(self._documents)
        bodies = ((number, *key, body.encode()) for number, key, _, body in held)
        terms = ((number, f"{who} {grams.of_text(body)}") for number, _, who, body in held)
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
