"""Move the episodes that have ended out of waiting. Sweeps that overlap share the work."""

import time
from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db import transaction

from episodes.finding.index import documents
from episodes.finding.index.postgresql import terms
from episodes.finding.index.postgresql.statements import copy, run
from episodes.finding.selections import FACETS, microseconds
from episodes.models import OPEN, Episode

_EPISODES = Episode._meta.db_table
_FACETS = ", ".join(FACETS)
# The advisory lock that writers share, and that starting over has to itself.
_LOCK = 0x696E6478


def catch_up(seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    if not is_begun():
        _start_over()
    last = UUID(int=0)
    while reached := _add_batch(last):
        last = reached
        if time.monotonic() > deadline:
            break
    if last.int:  # Every search would read the terms that GIN has not filed yet.
        run("SELECT gin_clean_pending_list('episode_index_terms')")
    return reached is None


@transaction.atomic
def forget_text(ids: Collection[UUID]) -> None:
    run("SELECT pg_advisory_xact_lock_shared(%s)", [_LOCK])
    # A sweep may have read the text already, and another caller may be at the same episodes.
    locked = "SELECT id FROM episode_index_{} WHERE id = ANY(%s) ORDER BY id FOR UPDATE"
    run(locked.format("waiting"), [list(ids)])
    indexed = [id for (id,) in run(locked.format("entries"), [list(ids)])]
    run("DELETE FROM episode_index_documents WHERE id = ANY(%s)", [indexed])
    _add_documents(_rows(indexed))


def discard() -> None:
    run("DELETE FROM episode_index_begun")


def is_begun() -> bool:
    """Whether each episode is either waiting or in the index, which a restore can undo."""
    return bool(run("SELECT 1 FROM episode_index_begun"))


@transaction.atomic
def _start_over() -> None:
    run("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
    if is_begun():
        return
    run("TRUNCATE episode_index_cohorts, episode_index_entries, episode_index_documents")
    run(f"INSERT INTO episode_index_waiting SELECT id FROM {_EPISODES} ON CONFLICT DO NOTHING")
    run("ANALYZE episode_index_waiting")
    run("INSERT INTO episode_index_begun DEFAULT VALUES")


@transaction.atomic
def _add_batch(after: UUID) -> UUID | None:
    """Gives the last id that it took."""
    run("SELECT pg_advisory_xact_lock_shared(%s)", [_LOCK])
    sql = f"""DELETE FROM episode_index_waiting WHERE id = ANY(ARRAY(
            SELECT id FROM episode_index_waiting AS waiting
            WHERE id > %s
                AND (SELECT status = ANY(%s) FROM {_EPISODES} WHERE id = waiting.id) IS NOT TRUE
            ORDER BY id LIMIT %s FOR UPDATE SKIP LOCKED))
        RETURNING id"""
    ids: list[UUID] = [id for (id,) in run(sql, [after, list(map(str, OPEN)), documents.BATCH])]
    if ended := _rows(ids):
        _add_documents(ended)
        _add_entries(ended)  # Last, since other sweeps wait for its cohorts.
    return max(ids, default=None)


def _rows(ids: list[UUID]) -> list[Any]:
    listed = Episode.objects.filter(id__in=ids).without_audits()
    return list(listed.values_list(*documents.COLUMNS, named=True))


def _add_documents(episodes: list[Any]) -> None:
    held: list[tuple[UUID, bytes, str]] = []
    size = 0
    for episode, bodies in documents.of_episodes(episodes):
        audience, at = documents.audience_of(episode), microseconds(episode.created_at)
        for body in filter(None, bodies):
            its_terms = terms.literal(terms.of_document(body, audience, at))
            held.append((episode.id, body.encode(), its_terms))
            size += len(body)
            if size > documents.HELD_CHARACTERS:
                copy("episode_index_documents (id, body, terms)", held)
                held, size = [], 0
    copy("episode_index_documents (id, body, terms)", held)


def _add_entries(episodes: list[Any]) -> None:
    times: dict[tuple[Any, ...], list[int]] = {}
    for episode in episodes:
        times.setdefault(documents.facets_of(episode), []).append(microseconds(episode.created_at))
    cohorts = _widen_cohorts(times)
    entries = []
    for each in episodes:
        cohort, at = cohorts[documents.facets_of(each)], microseconds(each.created_at)
        entries.append((each.id, cohort, at, each.index, each.reward))
    copy("episode_index_entries (id, cohort, at, task, reward)", entries)


def _widen_cohorts(times: dict[tuple[Any, ...], list[int]]) -> dict[tuple[Any, ...], int]:
    """In the order of their facets, so that two sweeps cannot wait for each other."""
    rows = [(*facets, min(times[facets]), max(times[facets])) for facets in sorted(times)]
    row = f"({', '.join(['%s'] * len(rows[0]))})"
    sql = f"""INSERT INTO episode_index_cohorts AS known ({_FACETS}, earliest, latest)
        VALUES {", ".join([row] * len(rows))}
        ON CONFLICT ({_FACETS}) DO UPDATE SET
            earliest = least(known.earliest, excluded.earliest),
            latest = greatest(known.latest, excluded.latest)
        RETURNING cohort, {_FACETS}"""
    return {each[1:]: each[0] for each in run(sql, [value for each in rows for value in each])}
