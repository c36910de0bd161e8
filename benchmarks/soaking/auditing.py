"""Hold the hub's database against the players' ledger."""

import contextlib
import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

import psycopg
from psycopg.rows import dict_row

from benchmarks.soaking.ledger import LOST, REWARDED, RUNNING, TWICE, Breach, Entry, Json


class Stored:
    def __init__(self, data: Path, database_url: str = "") -> None:
        self._database_url = database_url
        self._address = f"{(data / 'hub.sqlite').as_uri()}?mode=ro"

    def running(self) -> list[Json]:
        return self._rows("SELECT id FROM episodes_episode WHERE status = 'running'")

    def episodes(self) -> dict[str, Json]:
        rows = self._rows(
            "SELECT *, step_count AS steps, "
            "(SELECT max(reward) FROM episodes_score WHERE episode_id = e.id) AS score "
            "FROM episodes_episode e"
        )
        for row in rows:
            row["fault"] = {name: row[f"fault_{name}"] for name in ("source", "kind", "detail")}
        return {str(UUID(str(row["id"]))): row for row in rows}

    def steps(self, id: str) -> list[Json]:
        sql = "SELECT * FROM episodes_step WHERE episode_id = ? ORDER BY seq"
        texts = "action", "messages", "injected"
        rows = self._rows(sql, UUID(id).hex)
        return [row | {name: json.loads(row[name] or "[]") for name in texts} for row in rows]

    def _rows(self, sql: str, *parameters: object) -> list[Json]:
        if self._database_url:
            with psycopg.connect(self._database_url, row_factory=dict_row) as server:
                return server.execute(sql.replace("?", "%s"), parameters).fetchall()
        with contextlib.closing(sqlite3.connect(self._address, timeout=30, uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, parameters)]


def breaches(entries: list[Entry], stored: Stored) -> Iterator[Breach]:
    episodes = stored.episodes()
    for id in episodes.keys() - {entry.id for entry in entries}:
        yield Breach(TWICE, f"Episode {id} is stored, and no player was given it.")
    for entry in entries:
        try:
            _compare(entry, episodes.get(entry.id), stored.steps(entry.id))
        except Breach as breach:
            yield breach


def outcomes(entries: list[Entry], stored: Stored) -> dict[str, Counter[str]]:
    """How the episodes of each kind ended."""
    episodes = stored.episodes()
    counts: dict[str, Counter[str]] = {}
    for entry in (entry for entry in entries if entry.id in episodes):
        episode, count = episodes[entry.id], counts.setdefault(entry.kind, Counter())
        count[f"{episode['status']} {episode['fault_source']}".strip()] += 1
        count["rebuilds"] += episode["rebuilds"]
    return counts


def _compare(entry: Entry, episode: Json | None, steps: list[Json]) -> None:
    if episode is None:
        raise Breach(LOST, f"{entry} is not stored.")
    if episode["status"] == "running":
        raise Breach(RUNNING, f"{entry} is.")
    entry.compare(episode, steps)
    if episode["score"] != entry.reward:
        promise = REWARDED if entry.status == "failed" else LOST
        raise Breach(promise, f"{entry} has the score {episode['score']}, not {entry.reward}.")
