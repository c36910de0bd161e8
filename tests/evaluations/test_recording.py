"""Evaluations of a model that gives token ids, on a running hub."""

import asyncio
import json
import re
from collections import Counter

import pytest

from evaluations.definitions import Harness
from evaluations.harness import RecordedChat, play
from rollyard import AsyncClient
from tests.evaluations import sums
from tests.evaluations.sums import Evaluation
from tests.hubs import eventually
from tests.recordings import vocabulary
from tests.recordings.recorded import TokenModel, trained
from tests.recordings.vocabulary import END, letter_by_letter, spell
from tests.scripted import calls, refusal

PAY = {"reward": "1", "finished": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return vocabulary.write(tmp_path_factory.mktemp("tokenizer"))


@pytest.fixture
def model(scripted):
    """It knows its sums, in ids and as a chat endpoint."""
    scripted.script = sums.right
    return TokenModel(scripted, right)


@pytest.fixture
def evaluate(admin, arithmetic, model, folder):
    def start(limit=1, tokenizer=folder, **fields):
        name = model.register(admin, tokenizer, **fields)
        return Evaluation(admin, arithmetic, name, limit=limit)

    return start


@pytest.fixture
def work(admin, workbench, model, folder):
    """Evaluates one task of the workbench, and gives the episode."""

    def run(**harness):
        name = model.register(admin, folder)
        choices = {"variant": "workbench", "limit": 1, "harness": harness}
        evaluation = Evaluation(admin, workbench, name, **choices)
        ended = evaluation.ended()
        assert (ended["status"], ended["retried"]) == ("complete", 0), log(evaluation)
        return evaluation, evaluation.episodes()[0]

    return run


def task(body):
    return int(re.findall(r"(\d+) \+", spell(body["prompt"]))[-1])


def right(body):
    return str(task(body) + 1000)


def call(tool, arguments):
    written = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return f'<tool_call>{{"name": "{tool}", "arguments": {written}}}</tool_call>'


def recordings(user, episode):
    return user.get("recordings", episode=episode["id"])["results"]


def sequences(user, episode):
    (recording,) = recordings(user, episode)
    return user.get(f"recordings/{recording['id']}/sequences")["results"]


def log(evaluation):
    return "".join(evaluation.user.get(f"jobs/{id}")["log"] for id in evaluation.read()["jobs"])


def chats(scripted):
    return [body for body in scripted.requests if body and "messages" in body]


def test_each_episode_has_its_tokens_and_is_paid_for(admin, evaluate, model, scripted):
    evaluation = evaluate(3, input_price=2, output_price=10)
    ended = evaluation.ended()

    summary = ended["summary"]
    assert (ended["status"], ended["record"], summary["score"]) == ("complete", True, 1)
    read = sum(len(each.prompt) for each in model.exchanges)
    written = sum(len(each.ids) for each in model.exchanges)
    assert (summary["input_tokens"], summary["output_tokens"]) == (read, written)
    assert summary["cost"] == pytest.approx((2 * read + 10 * written) / 1e6)
    assert len({each.body["seed"] for each in model.exchanges}) == 3 and not chats(scripted)
    sent = {task(each.body): each.prompt + each.ids for each in model.exchanges}
    for episode in evaluation.episodes():
        (sequence,) = sequences(admin, episode)
        assert (sequence["token_ids"], sequence["reward"]) == (sent[episode["index"]], 1)
        assert recordings(admin, episode)[0]["status"] == "closed"


def test_a_models_nonsense_stays_in_one_sequence(admin, work, model):
    drifting = [*letter_by_letter("hello"), END]
    model.says(call("echo", "{oops}"), "", call("no.such", {}), drifting, call("pay", PAY))
    _, episode = work(temperature=0.5, max_tokens=200)

    (sequence,) = sequences(admin, episode)
    assert (episode["reward"], episode["steps"]) == (1, 5)
    assert trained(sequence) == spell([token for each in model.exchanges for token in each.ids])
    settings = {(each.body["temperature"], each.body["max_tokens"]) for each in model.exchanges}
    assert settings == {(0.5, 200)}


def test_an_evaluated_model_does_not_read_its_earlier_reasoning(admin, work, model):
    model.says("<think>Hmm</think>" + call("echo", {"text": "a"}), call("pay", PAY))
    _, episode = work()

    assert "Hmm" not in spell(model.exchanges[1].prompt)
    assert [trained(each)[:10] for each in sequences(admin, episode)] == [
        "<think>Hmm",
        "<tool_call",
    ]
    steps = admin.get(f"episodes/{episode['id']}/steps")["results"]
    assert steps[0]["action"]["turn"]["reasoning"] == "Hmm"


def test_a_model_in_training_does(admin, workbench, model, folder):
    model.says("<think>Hmm</think>" + call("echo", {"text": "a"}), call("pay", PAY))
    name = model.register(admin, folder)

    async def run():
        async with AsyncClient(admin.hub.url, admin.token) as client:
            episode = await client.start(workbench, "train", 0)
            wanted = {"model": name, "episode": episode.id, "sampling": {"temperature": 0.7}}
            async with RecordedChat(client, wanted) as chat:
                await play(episode, chat, Harness())
            return chat.id

    path = f"recordings/{asyncio.run(run())}"
    (sequence,) = admin.get(f"{path}/sequences")["results"]
    assert admin.get(path)["status"] == "closed"
    assert "Hmm" in spell(model.exchanges[1].prompt) and sequence["reward"] == 1
    assert [each["sampling"]["temperature"] for each in sequence["calls"]] == [0.7, 0.7]


@pytest.mark.slow
@pytest.mark.parametrize(("context", "status"), [("all", "truncated"), ("summarise", "finished")])
def test_a_full_context_is_shrunk_or_truncates(admin, work, model, context, status):
    def script(body):
        prompt = spell(body["prompt"])
        if "You keep the notes" in prompt:
            return "Echoed enough."
        return call("pay", PAY) if "Echoed enough." in prompt else call("echo", {"text": "x" * 200})

    model.script = script
    _, episode = work(context=context)

    assert episode["status"] == status
    found = sequences(admin, episode)
    assert sum(sum(each["loss_mask"]) for each in found) == sum(len(e.ids) for e in model.exchanges)
    assert (len(found) > 1) == (context == "summarise")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ("no tokenizer", "It has no tokenizer.json"),
        ("no ids", "sent no token ids"),
        ("no log-probabilities", "and 0 log-probabilities"),
        ("no route", "answered 404"),
        ("text alone", "The prompt must be a string"),
    ],
)
def test_a_model_that_cannot_be_recorded_is_evaluated_all_the_same(
    admin, evaluate, model, scripted, folder, tmp_path, flaw, reason
):
    lost = {"no ids": "token_ids", "no log-probabilities": "logprobs"}.get(flaw)
    model.tamper = lambda choice: choice.pop(lost, None)
    if flaw == "no route":
        scripted.routes.clear()
    if flaw == "text alone":
        model.script = lambda body: refusal(400, "The prompt must be a string.")
    evaluation = evaluate(3, str(tmp_path) if flaw == "no tokenizer" else folder)
    ended = evaluation.ended()

    assert (ended["status"], ended["summary"]["score"], ended["retried"]) == ("complete", 1, 0)
    (line,) = [line for line in log(evaluation).splitlines() if "not recorded" in line]
    assert reason in line
    assert (evaluation.started["record"], ended["record"]) == (True, False)
    assert not any(recordings(admin, episode) for episode in evaluation.episodes())


def test_an_episode_goes_on_unrecorded_from_an_image_that_the_engine_cannot_take(
    admin, work, model, scripted
):
    model.says(call("picture", {}))
    scripted.script = lambda body: calls(("pay", PAY))
    evaluation, episode = work()

    assert (episode["reward"], episode["steps"]) == (1, 2) and not recordings(admin, episode)
    assert chats(scripted)[0]["messages"][-1]["content"][0]["type"] == "image_url"
    assert re.search("Some episodes are not recorded.*image", log(evaluation))


@pytest.mark.slow
def test_recording_can_be_turned_off(admin, arithmetic, model, folder):
    options = "--model", model.register(admin, folder), "--limit", 1, "--no-record", "--json"
    result = json.loads(admin.cli("eval", arithmetic, *options).stdout)
    assert (result["score"], result["record"], model.exchanges) == (1, False, [])


def test_a_failure_is_the_models_and_is_tried_as_often_as_it_allows(hub, evaluate, model, scripted):
    left = iter([refusal(500), refusal(500), "1000"])
    model.script = lambda body: next(left)
    ended = evaluate(retries=1).ended()

    assert (ended["summary"]["score"], ended["retried"], chats(scripted)) == (1, 1, [])
    query = "SELECT fault_source, fault_detail FROM episodes_episode WHERE model = ? AND status = ?"
    ((source, detail),) = hub.query(query, ended["model"], "failed")
    assert source == "model" and detail.endswith("answered 500.")


@pytest.mark.slow
def test_bad_tokens_from_an_engine_that_has_given_good_ones_are_a_fault(
    admin, workbench, model, folder, scripted
):
    model.says(call("echo", {"text": "a"}), "Spoilt", call("pay", PAY))
    model.tamper = lambda choice: len(model.exchanges) == 2 and choice.pop("logprobs")
    name = model.register(admin, folder)
    ended = Evaluation(admin, workbench, name, variant="workbench", limit=1).ended()
    assert (ended["summary"]["score"], ended["retried"], chats(scripted)) == (1, 1, [])


@pytest.mark.slow
def test_a_long_wait_stops_it_at_once_with_the_endpoints_words(evaluate, model, scripted):
    model.script = lambda body: refusal(429, "Not for org-1234.", Retry_After=3600)
    evaluation = evaluate()
    ended = evaluation.ended()

    assert (ended["status"], ended["retried"], chats(scripted)) == ("incomplete", 0, [])
    assert "answered 429: Not for org-1234" in ended["error"]
    assert evaluation.episodes()[0]["fault"]["detail"].endswith("answered 429.")


@pytest.mark.slow
def test_an_episode_never_reaches_weights_that_came_after_its_start(
    admin, workbench, model, folder
):
    name = model.register(admin, folder)

    async def script(body):
        change = {"url": f"/api/v1/models/{name}", "json": {"served_as": "other"}}
        await asyncio.to_thread(lambda: admin.http.patch(**change).raise_for_status())
        return call("echo", {"text": "a"})

    model.script, model.scripted.script = script, lambda body: calls(("pay", PAY))
    Evaluation(admin, workbench, name, variant="workbench", limit=1).ended()
    assert {body["model"] for body in model.scripted.requests if body} == {"small"}


@pytest.mark.slow
def test_cancelling_hangs_up_on_the_engine_and_resuming_records(admin, evaluate, model):
    waiting = set()

    async def never(body):
        waiting.add(task(body))
        try:
            await asyncio.Event().wait()
        finally:
            waiting.remove(task(body))

    model.script = never
    evaluation = evaluate(2)
    eventually(lambda: len(waiting) == 2)
    evaluation.post("cancel")
    eventually(lambda: not waiting)

    model.script = right
    evaluation.post("resume")
    assert evaluation.ended()["summary"]["score"] == 1
    assert [len(sequences(admin, episode)) for episode in evaluation.episodes()] == [1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("service", "failed"), [("jobs", 2), ("gateway", 0)])
def test_it_outlasts_a_process_that_is_killed(hub, admin, evaluate, model, service, failed):
    asked = Counter()

    def script(body):
        asked[task(body)] += 1
        return asyncio.Event().wait() if task(body) >= 2 and asked[task(body)] == 1 else right(body)

    model.script = script
    evaluation = evaluate(4)
    evaluation.reaches(2)
    eventually(lambda: len(asked) == 4)
    hub.service(service).kill()
    eventually(lambda: asked == {0: 1, 1: 1, 2: 2, 3: 2}, 120)

    ended = evaluation.ended()
    assert (ended["summary"]["score"], ended["retried"]) == (1, failed)
    assert [len(sequences(admin, episode)) for episode in evaluation.episodes()] == [1] * 4
