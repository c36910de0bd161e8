"""Store a batch of events. Each write is a small transaction that does no harm when repeated."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

import msgspec
from django.db import transaction
from django.utils import timezone

from accounts import access
from accounts.decoding import decode
from accounts.models import Role, Scope, User
from environments.lookup import Reference
from environments.models import Environment
from episodes.models import LoggedMessage, LoggedRun, Rollout
from episodes.rollouts.events import Batch, Event, RunInfo, Said, Started, Updated
from episodes.shapes import Json
from nodes import connections
from rollyard import HubError

MESSAGES_A_WRITE = 128

# A client sends 32 batches at once. They queue here, and not against the journal for SQLite.
_turn = threading.Lock()


def store(user: User, body: bytes) -> int:
    """A batch mixes rollouts and is not sent again after a 4xx, so a bad event sinks no other."""
    access.require_scope(user, Scope.PLAY)
    connections.give_back()
    with _turn:
        sent = decode(body, Batch, mend=True).events
        events, refusals = _read(sent)
        for place, event in events.items():
            if isinstance(event, Started):
                _start(user, event, sent[place])
        refusals |= _expired(events) | _strays(user, events)
        own = [(event, sent[place]) for place, event in events.items() if place not in refusals]
        _append([_message(event, whole) for event, whole in own if isinstance(event, Said)])
        _update(event for event, _ in own if isinstance(event, Updated))
    if refusals:
        first, why = min(refusals.items())
        detail = f"{len(refusals)} of {len(sent)} events were refused. Event {first}: {why}."
        raise HubError(422, "invalid", detail, "The others are stored, and may be sent again.")
    return len(sent)


def _read(sent: list[Json]) -> tuple[dict[int, Event], dict[int, str]]:
    """The events, and what is wrong with the rest, each by its place in the batch."""
    events, refusals = {}, {}
    for place, document in enumerate(sent):
        try:
            events[place] = msgspec.convert(document, Started | Updated | Said)
        except msgspec.ValidationError as error:
            refusals[place] = str(error)[:300].replace("`$.", "`")
    return events, refusals


def _strays(user: User, events: dict[int, Event]) -> dict[int, str]:
    named = Rollout.objects.filter(id__in={event.rollout_id for event in events.values()})
    loggers = dict(named.values_list("id", "run__user"))
    return {
        place: f"You have started no rollout {event.rollout_id}"
        for place, event in events.items()
        if loggers.get(event.rollout_id) != user.id
    }


def _expired(events: dict[int, Event]) -> dict[int, str]:
    named = Rollout.objects.filter(id__in={event.rollout_id for event in events.values()})
    expired = set(named.filter(expired_at__isnull=False).values_list("id", flat=True))
    return {
        place: f"The rollout {event.rollout_id} has expired"
        for place, event in events.items()
        if event.rollout_id in expired
    }


def _start(user: User, event: Started, whole: Json) -> None:
    if Rollout.objects.filter(id=event.event_id).exists():
        return
    environment = _environment(user, event.environment or "")
    is_member = environment and access.has_role(user, environment.owner_id, Role.READER)
    run_info = event.run_info or RunInfo()
    rollout = Rollout(
        id=event.event_id,
        run=LoggedRun.objects.get_or_create(user=user, name=event.run_name)[0],
        environment=environment,
        team_id=environment.owner_id if environment and is_member else None,
        name=event.name or "",
        environment_name=event.environment or "",
        variant=event.variant or "",
        split=event.split or "",
        model=run_info.model_name or "",
        model_params=run_info.model_params,
        training_stage=run_info.training_stage or "",
        event=whole,
    )
    rollout.merge(event.rollout_info or {}, 0)
    Rollout.objects.bulk_create([rollout], ignore_conflicts=True)


def _environment(user: User, name: str) -> Environment | None:
    """A rollout may be of an environment that is hosted elsewhere, or of none."""
    owner, name, _ = Reference.parse(name, user.username)
    return Environment.objects.visible_to(user).filter(owner__name=owner, name=name).first()


def _message(event: Said, whole: Json) -> LoggedMessage:
    return LoggedMessage(
        rollout_id=event.rollout_id,
        event_id=event.event_id,
        index=event.index,
        has_reward=event.reward is not None,
        reward=event.finite_reward,
        finished=bool(event.is_finished),
        response_length=event.response_length,
        event=whole,
        created_at=timezone.now(),
    )


def _append(messages: list[LoggedMessage]) -> None:
    for start in range(0, len(messages), MESSAGES_A_WRITE):
        few = messages[start : start + MESSAGES_A_WRITE]
        LoggedMessage.objects.bulk_create(few, ignore_conflicts=True)


def _update(events: Iterable[Updated]) -> None:
    by_rollout: dict[UUID, list[Updated]] = defaultdict(list)
    for event in events:
        by_rollout[event.rollout_id].append(event)
    for id, updates in by_rollout.items():
        with transaction.atomic():
            rollout = Rollout.objects.select_for_update().only("updates").get(id=id)
            for update in updates:
                rollout.merge(update.rollout_info or {}, update.timestamp)
            rollout.save(update_fields=["updates", "task_index"])
