"""The proxy in front of the built-in engine's server, and `rollyard model check`."""

import base64
import io
from dataclasses import replace

import httpx
import numpy as np
import pytest

from recordings.recorder import Held
from tests.inference.engine import parrot
from tests.inference.engine.serving import served
from tests.recordings import stored
from tests.recordings.recorded import Recording, user
from tests.recordings.vocabulary import SIZE
from tests.scripted import refusal


@pytest.fixture
def engine(tmp_path):
    """Each of its weights gives every token one log-probability."""
    for folder, logprob in ("one", -1), ("two", -2):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "logprob").write_text(str(logprob))
    made = parrot.engine()
    made.versions.root, made.vocabulary = tmp_path, SIZE
    with served(made) as url, httpx.Client(base_url=url, timeout=60) as http:
        yield url, http


@pytest.fixture
def recording(admin, model, tokenizer, engine):
    name = model.register(admin, tokenizer(), url=engine[0], served_as="birds/Parrot-1B")
    return Recording(admin, name)


def test_weights_that_change_in_mid_episode_show_in_the_spans(admin, recording, engine):
    def load(path, **options):
        body = {"lora_name": "policy", "lora_path": path} | options
        engine[1].post("load_lora_adapter", json=body).raise_for_status()

    def turn():
        talk.extend([recording.chat(*talk, max_tokens=3), user("hello")])

    talk = [user("hello")]
    turn()
    load("one")
    admin.http.patch(f"/api/v1/models/{recording.model}", json={"served_as": "policy"})
    turn()
    load("two", load_inplace=True)
    turn()

    (sequence,) = recording.sequences()
    assert [
        (span["version"], sequence["logprobs"][span["start"] : span["end"]])
        for span in sequence["weight_versions"]
    ] == [("birds/Parrot-1B", [-0.5] * 3), ("policy", [-1] * 3), ("policy@2", [-2] * 3)]


def test_the_built_in_engine_refuses_an_image(admin, model, tokenizer, engine):
    name = model.register(admin, tokenizer("vision"), url=engine[0], served_as="birds/Parrot-1B")
    image = {"type": "image_url", "image_url": {"url": "data:image/gif;base64,R0lGODlh"}}

    response = Recording(admin, name).post(user([image]))

    assert (response.status_code, response.json()["code"]) == (400, "images_unsupported")


def test_routing_lines_up_with_every_id_but_the_last(record, model):
    """The stand-in sends each token to the expert of its own id, in vLLM's form."""

    def route(choice):
        start = model.exchanges[-1].body["routed_experts_prompt_start"]
        read = (choice["prompt_token_ids"] + choice["token_ids"])[start:-1]
        np.save(file := io.BytesIO(), np.array(read, np.uint16)[:, None, None])
        choice["routed_experts"] = base64.b64encode(file.getvalue()).decode()

    recording, talk, model.tamper = record(), [user("hello")], route
    for text in "the city", "the name":
        talk += [recording.chat(*talk), user(text)]
    recording.chat(*talk)
    recording.chat(*talk[:2], user("in Oslo"))
    recording.chat(user("hello"), user("the weather"))

    sequences = recording.sequences()
    assert [len(each["calls"]) for each in sequences] == [3, 2, 1]
    for sequence in sequences:
        experts = []
        for call in sequence["calls"]:
            rows = np.load(io.BytesIO(base64.b64decode(call["routing"])))
            assert len(experts) + len(rows) == call["end"] - 1
            experts += rows.ravel().tolist()
        assert experts == sequence["token_ids"][:-1]


def test_a_gateway_keeps_a_calls_ids_in_memory_without_its_routing():
    call, tree = stored.node([], "Hi", "hello"), Held().tree
    tree.add(replace(call, sample=replace(call.sample, routing=b"experts")))
    (kept,) = tree.nodes
    assert (kept.ids().tolist(), kept.sample.routing) == (call.ids().tolist(), None)


def test_a_check_says_whether_a_model_can_be_recorded(admin, model, tokenizer, tmp_path):
    def recordable(name):
        return admin.http.post(f"/api/v1/models/{name}/check", json={}).json()["recordable"]

    name = model.register(admin, tokenizer())
    model.tamper = lambda choice: choice.update(logprobs={"token_logprobs": [0.0]})
    assert recordable(name) == {"ok": True, "error": "", "warning": ""}
    assert "has no tokenizer.json" in recordable(model.register(admin, str(tmp_path)))["error"]
    assert recordable(model.register(admin, "", api="chat")) is None

    model.tamper = lambda choice: choice.update(logprobs={"token_logprobs": [-9.5]})
    said = admin.cli("model", "check", name).stderr
    assert "It can be recorded." in said and "--logprobs-mode processed_logprobs" in said

    model.tamper = lambda choice: choice.pop("token_ids")
    assert "sent no token ids" in recordable(name)["error"]
    model.script = lambda body: refusal(404)
    assert recordable(name)["ok"] is False
