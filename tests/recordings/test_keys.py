"""Who may call through a recording, and until when."""

import asyncio
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.hubs import eventually
from tests.recordings.recorded import Recording, user


def refused(recording):
    response = recording.post(user("Hi"))
    return response.status_code, response.json()["error"]["code"]


def test_a_key_opens_its_own_recording_and_nothing_else(admin, record, model):
    mine, other = record(), record()
    me = httpx.get(f"{admin.hub.url}/api/v1/me", headers={"X-API-Key": mine.api_key})
    assert me.status_code == 401
    for other.api_key in mine.api_key, admin.token.strip():
        assert refused(other) == (401, "unauthenticated")
    mine.base_url = mine.base_url.replace(mine.id, str(uuid.uuid4()))
    assert refused(mine) == (401, "unauthenticated")
    assert not model.exchanges


def test_the_key_is_shown_once_and_not_stored(recording, hub):
    assert "api_key" not in recording.read()
    assert recording.api_key not in str(hub.query("SELECT * FROM recordings_recording"))


def test_closing_ends_the_key_and_keeps_the_sequences(admin, recording):
    recording.chat(user("Hi"))
    assert admin.http.post(f"{recording.path}/close").json()["status"] == "closed"
    assert refused(recording) == (410, "recording_closed")
    assert len(recording.sequences()) == 1


def test_a_reply_that_cannot_be_stored_is_not_given(admin, recording, model):
    closed = threading.Event()

    async def script(body):
        await asyncio.to_thread(closed.wait, 60)
        return "hello"

    model.script = script
    with ThreadPoolExecutor(1) as pool:
        calling = pool.submit(refused, recording)
        eventually(lambda: any(body and "prompt" in body for body in model.scripted.requests))
        admin.http.post(f"{recording.path}/close").raise_for_status()
        closed.set()
        assert calling.result() == (410, "recording_closed")
    assert recording.sequences() == []


def test_a_key_that_is_left_unused_ends(recording, hub):
    hub.query(
        "UPDATE recordings_recording SET used_at = '2020-01-01 00:00:00' "
        "WHERE replace(CAST(id AS TEXT), '-', '') = ?",
        recording.id.replace("-", ""),
    )
    assert refused(recording) == (410, "recording_closed")


def test_a_key_ends_with_its_makers_membership(admin, outsider, model, tokenizer):
    admin.http.post("/api/v1/orgs", json={"name": "recorders"}).raise_for_status()
    membership = f"/api/v1/orgs/recorders/members/{outsider.name}"
    admin.http.put(membership, json={"role": "reader"}).raise_for_status()
    recording = Recording(outsider, model.register(admin, tokenizer(), "recorders/shared"))
    recording.chat(user("Hi"))
    admin.http.delete(membership).raise_for_status()
    assert refused(recording) == (403, "forbidden")


def test_a_key_ends_with_its_model(admin, recording):
    admin.http.delete(f"/api/v1/models/{recording.model}").raise_for_status()
    assert refused(recording) == (403, "forbidden")


def test_two_tokenizers_never_meet_in_one_recording(admin, recording, tokenizer):
    change = {"tokenizer": tokenizer("plain")}
    admin.http.patch(f"/api/v1/models/{recording.model}", json=change).raise_for_status()
    assert refused(recording) == (403, "tokenizer_changed")


def test_only_a_running_episode_of_ones_own_can_be_tied(admin, outsider, workbench, recording):
    theirs, ended = outsider.start(workbench), admin.start(workbench)
    ended.close()
    for episode, status in (theirs, 404), (ended, 409):
        wanted = {"model": recording.model, "episode": episode.id}
        assert admin.http.post("/api/v1/recordings", json=wanted).status_code == status
    theirs.close()


def test_one_that_failed_before_its_first_step_is_no_error(admin, workbench, recording):
    unplayed, played = admin.start(workbench), admin.start(workbench)
    played.call("pay", reward="0")
    for episode, status in (unplayed, 201), (played, 409):
        admin.http.post(f"{episode.path}/close", json={"error": "Lost."}).raise_for_status()
        wanted = {"model": recording.model, "episode": episode.id}
        assert admin.http.post("/api/v1/recordings", json=wanted).status_code == status


@pytest.mark.parametrize("route", ["completions", "embeddings", "responses"])
def test_a_route_that_would_not_be_recorded_is_refused(recording, route):
    response = recording.post(route=route)
    assert response.status_code == 404 and "chat/completions" in response.json()["hint"]
