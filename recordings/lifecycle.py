"""Open a recording, admit its agent, and close it."""

import hmac
from uuid import UUID

from django.utils import timezone

from accounts import access, keys
from accounts.models import Scope, User
from episodes.models import Episode, Status
from inference import lookup
from inference.models import Model
from inference.shapes import Json
from nodes import connections
from recordings import retention
from recordings.models import Recording, Tokenizer
from rollyard import HubError

_OPEN_ANOTHER = "Open another with POST /api/v1/recordings."


def begin(
    user: User,
    model: str,
    episode: UUID | None = None,
    history: str = Recording.History.SAMPLED,
    sampling: Json | None = None,
) -> tuple[Recording, str]:
    """The recording, and its key, which is not stored."""
    access.require_scope(user, Scope.PLAY)
    found, key = lookup.find_to_call(user, model), keys.new()
    _require_ids(found)
    played = _episode_to_record(user, episode) if episode else None
    connections.give_back()  # A tokenizer's first use downloads it.
    recording = Recording.objects.create(
        created_by=user,
        model=found,
        tokenizer=tokenizer_of(found),
        episode=played,
        key_digest=keys.digest(key),
        history=history,
        sampling=sampling or {},
    )
    return recording, key


def tokenizer_of(model: Model, **signalled: object) -> Tokenizer:
    from recordings.tokenizing import copies  # Or every process of the hub would load NumPy.

    return copies.of(model.tokenizer or model.served_as)


def admit(id: UUID, key: str) -> Recording:
    """Asked afresh for each call, so that the next one goes to a model's new weights."""
    named = Recording.objects.with_parts().filter(id=id)
    recording = (working := named.callable().first()) or named.first()
    if not recording or not hmac.compare_digest(recording.key_digest, keys.digest(key)):
        hint = "Use the `base_url` and the `api_key` that opening the recording gave."
        raise HubError(401, "unauthenticated", "This is not the key of that recording.", hint)
    if not recording.is_open:
        raise closed()
    if not working:
        detail = "The recording's model has been removed, or its maker may no longer call it."
        raise HubError(403, "forbidden", detail, _OPEN_ANOTHER)
    _require_ids(recording.model)
    if recording.model.tokenizer not in ("", recording.tokenizer.source):
        detail = f"{recording.model.name} has another tokenizer than when the recording began."
        raise HubError(403, "tokenizer_changed", detail, _OPEN_ANOTHER)
    return recording


def close(user: User, recording: Recording) -> None:
    require_maker(user, recording)
    Recording.objects.filter(id=recording.id, closed_at=None).update(closed_at=timezone.now())
    recording.refresh_from_db()


def delete(user: User, recording: Recording) -> None:
    require_maker(user, recording)
    retention.remove(recording)


def require_maker(user: User, recording: Recording) -> None:
    access.require_scope(user, Scope.PLAY)
    if recording.created_by_id != user.id:
        raise HubError(403, "forbidden", "Only its maker may do that to a recording.", "Ask them.")


def closed() -> HubError:
    """Not a 409, which the usual clients would send again."""
    detail = "The recording was closed, or has had no call for a day."
    return HubError(410, "recording_closed", detail, _OPEN_ANOTHER)


def _require_ids(model: Model) -> None:
    if model.api != Model.Api.TOKENS:
        detail = (
            f"{model.name} is registered as a chat endpoint. That gives text, and encoding it "
            "again would not give the ids that were sampled."
        )
        hint = "If it is vLLM or the built-in engine, run `rollyard model set NAME --api tokens`."
        raise HubError(422, "no_token_ids", detail, hint)


def _episode_to_record(user: User, id: UUID) -> Episode:
    if not (episode := Episode.objects.played_by(user).filter(id=id).first()):
        hint = "Use the `id` that starting the episode gave, with a token of the same user."
        raise HubError(404, "not_found", f"You have no episode {id}.", hint)
    if "job" in episode.config and not user.token_job:
        hint = "Record an episode that you started yourself."
        raise HubError(403, "forbidden", "A job of the hub is playing this episode.", hint)
    # A failure never raises in a trainer's loop, and such an episode has no reward to misplace.
    failed_unplayed = episode.status == Status.FAILED and not episode.steps.exists()
    if episode.status != Status.RUNNING and not failed_unplayed:
        detail = "The episode has ended, so its reward would not be for these tokens."
        raise HubError(409, "episode_ended", detail, "Open the recording before the first step.")
    return episode
