"""An episode's rows as SQL and plain values, because the ORM costs more than a whole step."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from django.db.backends.utils import CursorWrapper
from django.db.models import Model

from episodes.models import Episode, Opening, Score, Step
from episodes.shapes import Transition

ENVIRONMENT_VERIFIER = "environment"
_MOST_PARAMETERS = 999  # The least that any SQLite allows.


class Insert:
    def __init__(self, model: type[Model], columns: str, suffix: str = "") -> None:
        names = columns.split()
        self._start = f"INSERT INTO {model._meta.db_table} ({_quoted(names)}) VALUES "
        self._row = f"({', '.join(['%s'] * len(names))})"
        self._suffix = suffix
        self._most_rows = _MOST_PARAMETERS // len(names)

    def run(self, cursor: CursorWrapper, rows: Sequence[Sequence[Any]]) -> None:
        # Not executemany, which would win the interpreter's lock back from the loop for each row.
        for start in range(0, len(rows), self._most_rows):
            some = rows[start : start + self._most_rows]
            sql = self._start + ", ".join([self._row] * len(some)) + self._suffix
            cursor.execute(sql, [value for row in some for value in row])


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _or_update(key: str, columns: str) -> str:
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in columns.split())
    return f" ON CONFLICT ({key}) DO UPDATE SET {changes}"


_OUTCOME = (
    "status step_count reward success fault_source fault_kind fault_detail fault_traceback ended_at"
)
_EPISODE = (
    "id player_id door release_id variant split index seed config custom gateway epoch "
    f"fault_provoked created_at {_OUTCOME}"
)
_OPENING = "task tools messages prompt_form prompted_at"

NEW_EPISODE = Insert(Episode, _EPISODE)
ENDED_EPISODE = Insert(Episode, _EPISODE, _or_update("id", _OUTCOME))
OPENING = Insert(Opening, f"episode_id {_OPENING}", _or_update("episode_id", _OPENING))
STEP = Insert(
    Step, "episode_id seq action messages tools reward status resume_token seconds created_at"
)
SCORE = Insert(Score, "episode_id verifier verifier_version reward success created_at")
IN_ORDER = (NEW_EPISODE, ENDED_EPISODE, OPENING, STEP, SCORE)


class Row(NamedTuple):
    insert: Insert
    values: tuple[Any, ...]


def episode(record: Episode, *, new: bool) -> Row:
    identity = record.id.hex, record.player_id, record.door, record.release_id.hex
    task = record.variant, record.split, record.index, record.seed, _json(record.config)
    holder = record.custom, record.gateway, record.epoch, False, _time(record.created_at)
    outcome = record.status, record.step_count, record.reward, record.success
    fault = record.fault_source, record.fault_kind, record.fault_detail, record.fault_traceback
    values = *identity, *task, *holder, *outcome, *fault, record.ended_at and _time(record.ended_at)
    return Row(NEW_EPISODE if new else ENDED_EPISODE, values)


def opening(record: Opening) -> Row:
    content = _json(record.task), _json(record.tools), _json(record.messages)
    return Row(OPENING, (record.episode_id.hex, *content, record.prompt_form, record.prompted_at))


def step(episode_id: str, done: Transition, resume_token: str, seconds: float) -> Row:
    content = _json(done.action), _json(done.messages), _json(done.tools)
    outcome = done.reward, done.status, resume_token, seconds, _time(datetime.now(UTC))
    return Row(STEP, (episode_id, done.seq, *content, *outcome))


def score(record: Episode, version: str) -> Row:
    verdict = record.reward, record.success, _time(datetime.now(UTC))
    return Row(SCORE, (record.id.hex, ENVIRONMENT_VERIFIER, version, *verdict))


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def _time(moment: datetime) -> str:
    """As Django stores one: in UTC, with no offset."""
    return moment.isoformat(" ")[:-6]
