"""A file of its own, so that filling it never takes the lock that the journal needs.

It holds nothing that the tables lack, and is made again if it is deleted or is not theirs.
"""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db.models import IntegerField
from django.db.models.expressions import RawSQL

from episodes.models import Episode

# SQLite numbers rows in the order of their commits, which neither ids nor times follow.
ROW = RawSQL(f"{Episode._meta.db_table}.rowid", [], IntegerField())

# A document's number is its episode's second, then a count, so that terms list theirs by time.
DOCUMENTS_A_SECOND = 2**24

SCHEMA = {
    # The last episode that was looked at, and those up to it that had not ended.
    "progress": "TABLE progress (row INTEGER, id BLOB)",
    "waiting": "TABLE waiting (row INTEGER PRIMARY KEY)",
    # Episodes with the same facets. Most filters choose among these, and touch no other episode.
    "cohorts": """TABLE cohorts (
        cohort INTEGER PRIMARY KEY, environment INTEGER, version TEXT, variant TEXT, split TEXT,
        model TEXT, player INTEGER, status TEXT, custom INTEGER, held_out INTEGER,
        UNIQUE (environment, version, variant, split, model, player, status, custom, held_out))""",
    "entries": """TABLE entries (
        cohort INTEGER, at INTEGER, id BLOB, task INTEGER, reward REAL,
        first_document INTEGER, last_document INTEGER,
        PRIMARY KEY (cohort, at, id)) WITHOUT ROWID""",
    "entries_by_task": "INDEX entries_by_task ON entries (cohort, task, at, id, reward)",
    "entries_by_reward": "INDEX entries_by_reward ON entries (cohort, reward)",
    "documents": """TABLE documents (
        document INTEGER PRIMARY KEY, cohort INTEGER, at INTEGER, id BLOB, body BLOB)""",
    # Terms only name the documents that may hold a text. Their bodies decide.
    "terms": """VIRTUAL TABLE terms USING fts5 (
        grams, content = '', detail = none, columnsize = 0, tokenize = ascii)""",
}


class Progress(NamedTuple):
    row: int
    waiting: list[int]


def path() -> Path:
    return settings.DATA_DIR / "episodes-1.index"


def progress(index: sqlite3.Connection) -> Progress | None:
    """None unless it was filled from these very tables, and not, say, before a restore."""
    if not index.execute("SELECT 1 FROM sqlite_master WHERE name = 'progress'").fetchone():
        return None
    row, id = index.execute("SELECT row, id FROM progress").fetchone()
    stored = Episode.objects.alias(row=ROW).filter(row=row).values_list("id", flat=True)
    if row and [each.bytes for each in stored] != [id]:
        return None
    return Progress(row, [waiting for (waiting,) in index.execute("SELECT row FROM waiting")])


def last_row() -> int:
    listed = Episode.objects.without_audits().annotate(row=ROW)
    return listed.order_by("-row").values_list("row", flat=True).first() or 0


def first_document(at: int) -> int:
    return at // 1_000_000 * DOCUMENTS_A_SECOND
