"""An episode's rows as plain values, because the ORM costs more than a whole step."""

from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from environments.masking import Mask
from episodes.models import Episode, Opening, Score, Snapshot, Step, Ungraded
from episodes.shapes import Transition
from episodes.storing.inserts import Insert

_OUTCOME = (
    "status step_count reward success fault_source fault_kind fault_detail fault_traceback "
    "fault_recurrence rebuilds ended_at writes_world"
)
_EPISODE = (
    "epoch player_id door release_id variant split index seed config custom held_out model "
    f"group parent_id branched_at gateway fault_provoked created_at world_id world_version "
    f"{_OUTCOME}"
)
_OPENING = "task tools messages model_calls settlement prompt_form prompted_at prompted_again_at"
_STEP = (
    "seq action messages tools injected model_calls reward status resume_token seconds created_at"
)

NEW_EPISODE = Insert(Episode, "id", _EPISODE, fenced=False)
CHANGED_EPISODE = Insert(Episode, "id", _EPISODE, update=f"config {_OUTCOME}")
OPENING = Insert(Opening, "episode_id", _OPENING, update=_OPENING)
STEP = Insert(Step, "episode_id", _STEP)
SCORE = Insert(
    Score, "episode_id", "verifier verifier_version reward success components created_at"
)
SNAPSHOT = Insert(Snapshot, "episode_id", "world_id version file size sha256 held_out created_at")
UNGRADED = Insert(Ungraded, "episode_id", "group ending gateway created_at")
IN_ORDER = (NEW_EPISODE, CHANGED_EPISODE, OPENING, STEP, SCORE, SNAPSHOT, UNGRADED)


class Row(NamedTuple):
    insert: Insert
    values: tuple[Any, ...]


def new_episode(record: Episode) -> Row:
    return Row(NEW_EPISODE, (record.id.hex, *_episode(record)))


def changed_episode(record: Episode) -> Row:
    return Row(CHANGED_EPISODE, (record.id.hex, record.epoch, *_episode(record)))


def opening(record: Episode, given: Opening, mask: Mask) -> Row:
    shaped = map(mask.json, (given.tools, given.messages, given.model_calls, given.settlement))
    content = map(_json, (mask.json(given.task, free=True), *shaped))
    asked = given.prompt_form, given.prompted_at, given.prompted_again_at
    return Row(OPENING, (record.id.hex, record.epoch, *content, *asked))


def step(record: Episode, done: Transition, resume_token: str, seconds: float, mask: Mask) -> Row:
    done = mask.struct(done)
    rare = done.injected or None, done.model_calls or None
    content = map(_json, (done.action, done.messages, done.tools, *rare))
    outcome = done.reward, done.status, resume_token, seconds, _time(datetime.now(UTC))
    return Row(STEP, (record.id.hex, record.epoch, done.seq, *content, *outcome))


def score(record: Episode, components: object = None) -> Row:
    verifier = Score.OWN, record.release.version
    verdict = record.reward, record.success, _json(components), _time(datetime.now(UTC))
    return Row(SCORE, (record.id.hex, record.epoch, *verifier, *verdict))


def ungraded(record: Episode, ending: str, *, with_group: bool) -> Row:
    group = _hex(record.group) if with_group else None
    values = group, ending, record.gateway, _time(datetime.now(UTC))
    return Row(UNGRADED, (record.id.hex, record.epoch, *values))


def snapshot(record: Episode, made: Snapshot) -> Row:
    place = made.world_id, made.version, made.file.name or ""
    content = made.size, made.sha256, made.held_out, _time(datetime.now(UTC))
    return Row(SNAPSHOT, (record.id.hex, record.epoch, *place, *content))


def _episode(record: Episode) -> tuple[Any, ...]:
    return (
        *(record.epoch, record.player_id, record.door, record.release_id.hex, record.variant),
        *(record.split, record.index, record.seed, _json(record.config), record.custom),
        *(record.held_out, record.model, _hex(record.group), _hex(record.parent_id)),
        *(record.branched_at, record.gateway, record.fault_provoked, _time(record.created_at)),
        *(record.world_id, record.world_version),
        *(record.status, record.step_count, record.reward, record.success),
        *(record.fault_source, record.fault_kind, record.fault_detail, record.fault_traceback),
        *(record.fault_recurrence, record.rebuilds, record.ended_at and _time(record.ended_at)),
        record.writes_world,
    )


def _hex(id: UUID | None) -> str | None:
    return id.hex if id else None


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def _time(moment: datetime) -> str:
    """As Django stores one: in UTC, with no offset."""
    return moment.isoformat(" ")[:-6]
