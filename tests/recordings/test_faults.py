"""An engine's failure is stored as no call, and is never a reward."""

import asyncio
import contextlib
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest

from tests.hubs import eventually
from tests.recordings.recorded import Recording, user
from tests.scripted import refusal

FLAWS = {
    "too few log-probabilities": (
        lambda choice: choice["logprobs"]["token_logprobs"].pop(),
        "2 token ids and 1 log-probabilities",
    ),
    "no ids": (lambda choice: choice.pop("token_ids"), "return_token_ids"),
    "another prompt": (lambda choice: choice.update(prompt_token_ids=[1]), "other prompt ids"),
    "an id past the vocabulary": (lambda choice: choice.update(token_ids=[1, 70_000]), "70000"),
}


@contextlib.contextmanager
def call_that_hangs_up(recording):
    url = httpx.URL(f"{recording.base_url}/chat/completions")
    with contextlib.closing(http.client.HTTPConnection(url.host, url.port)) as connection:
        body = json.dumps({"messages": [user("Hi")]})
        connection.request("POST", url.path, body, {"X-API-Key": recording.api_key})
        yield


@pytest.mark.parametrize(("tamper", "named"), FLAWS.values(), ids=FLAWS)
def test_a_flawed_reply_is_a_fault_and_the_client_does_not_ask_again(
    recording, model, tamper, named
):
    model.tamper = tamper
    with recording.openai() as client, pytest.raises(openai.InternalServerError, match=named):
        client.chat.completions.create(model="any", messages=[user("Hi")])

    summary = recording.read()
    assert (summary["calls"], summary["faults"], len(model.exchanges)) == (0, 1, 1)
    assert named in summary["last_fault"] and recording.sequences() == []


def test_a_recording_without_an_episode_goes_on_after_a_fault(recording, model):
    model.says(refusal(500), "hello")
    assert recording.post(user("Hi")).status_code == 502
    recording.chat(user("Hi"))
    assert [each["fork"] for each in recording.sequences()] == [None]


def test_a_fault_fails_the_episode_so_that_giving_up_is_not_graded(admin, workbench, record, model):
    episode = admin.start(workbench)
    recording = record(episode=episode.id)
    model.says("hello", refusal(500))
    reply = recording.chat(user("Hi"))
    recording.post(user("Hi"), reply, user("More"))

    ended = episode.close()
    assert (ended["status"], ended["reward"], ended["fault"]["source"]) == ("failed", None, "model")
    (sequence,) = recording.sequences()
    assert (sequence["status"], sequence["reward"]) == ("failed", None)


@pytest.mark.slow
def test_an_episode_is_not_idle_while_its_agent_waits_for_the_model(
    admin, workbench, record, model
):
    began, answers = threading.Event(), threading.Event()

    async def script(body):
        began.set()
        await asyncio.to_thread(answers.wait, 60)
        return "hello"

    model.script, episode = script, admin.start(workbench, config={"idle_timeout": 3})
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(lambda: record(episode=episode.id).chat(user("Hi")))
        eventually(lambda: admin.http.post(f"{episode.path}/ping") and began.is_set())
        later = admin.start(workbench, config={"idle_timeout": 3})
        eventually(lambda: later.read()["status"] == "abandoned")
        meanwhile = episode.read()["status"]
        answers.set()

    assert (meanwhile, call.result()["content"]) == ("running", "hello")
    eventually(lambda: episode.read()["status"] == "abandoned")


def test_one_failed_choice_of_several_stores_none(recording, model):
    model.script = lambda body: refusal(500) if body["seed"] else "hello"
    assert recording.post(user("Hi"), n=2, seed=0).status_code == 502
    assert recording.read()["calls"] == 0


def test_a_call_that_the_agent_gave_up_on_is_cancelled_and_not_trained(recording, model):
    began, cancelled = threading.Event(), threading.Event()

    async def script(body):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    model.script = script
    with call_that_hangs_up(recording):
        assert began.wait(60)
    assert cancelled.wait(60)
    assert (recording.read()["calls"], recording.read()["faults"]) == (0, 0)


def test_an_agent_that_gives_up_on_a_silent_engine_is_not_graded(
    admin, workbench, model, tokenizer
):
    tries = []

    async def script(body):
        tries.append(body)
        await asyncio.Event().wait()

    model.script, episode = script, admin.start(workbench)
    name = model.register(admin, tokenizer(), timeout=1, retries=10)
    recording = Recording(admin, name, episode=episode.id)
    with call_that_hangs_up(recording):
        eventually(lambda: len(tries) > 1)

    fault = eventually(lambda: episode.read()["fault"])
    assert (fault["source"], fault["kind"], episode.close()["reward"]) == ("model", "timeout", None)
    assert "when the agent gave up" in eventually(lambda: recording.read()["last_fault"])


def test_a_chat_endpoint_is_refused_with_the_reason(admin, scripted):
    refused = admin.http.post("/api/v1/recordings", json={"model": scripted.register(admin)})
    assert (refused.status_code, refused.json()["code"]) == (422, "no_token_ids")
    assert "encoding it again" in refused.json()["detail"]


def test_new_weights_take_the_next_call_and_the_spans_show_it(admin, model, tokenizer):
    recording = Recording(admin, model.register(admin, tokenizer()))
    model.says("hello", "hello in Oslo")
    reply = recording.chat(user("Hi"))
    change = {"served_as": "step-1"}
    admin.http.patch(f"/api/v1/models/{recording.model}", json=change).raise_for_status()
    swap = [{"start": 0, "version": "default"}, {"start": 2, "version": "step-2"}]
    model.tamper = lambda choice: choice.update(weight_versions=swap)
    recording.chat(user("Hi"), reply, user("More"))

    (sequence,) = recording.sequences()
    first, second = (len(exchange.prompt) for exchange in model.exchanges)
    assert [tuple(span.values()) for span in sequence["weight_versions"]] == [
        (first, first + 2, "small"),
        (second, second + 2, "step-1"),
        (second + 2, len(sequence["token_ids"]), "step-2"),
    ]
