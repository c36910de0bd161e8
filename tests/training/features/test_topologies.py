"""A model writes topology records, through a real hub."""

import asyncio
import json

import pytest

from inference.asking import Unusable
from inference.shapes import Completion, Usage
from tests.hubs import eventually
from tests.scripted import refusal
from tests.training.features.samples import GATE, describing, material_in, record
from tests.training.trained import Trainer
from training.curriculum.features import asking

TEXTS = [f"Refund order {n}." for n in range(20)]


def prepared(user, model, texts=TEXTS, **more):
    """Its trainer, and its job once that has ended."""
    tasks = [{"id": str(n), "environment": "shop", "text": text} for n, text in enumerate(texts)]
    wanted = {"tasks": tasks, "batch_size": 2, "model": model} | more
    made = user.http.post("/api/v1/curricula", json=wanted).raise_for_status().json()
    trainer = Trainer(user.http, made["id"])
    eventually(lambda: trainer.get()["status"] != "preparing", 120)
    return trainer, user.get(f"jobs/{made['job']}")


def asked(scripted):
    return sorted(material_in(body)["instruction"] for body in scripted.requests)


def unless(stubborn, reply):
    return lambda body: (
        reply() if material_in(body)["instruction"] in stubborn else describing(body)
    )


def test_each_content_is_asked_for_once_and_within_the_models_limit(admin, scripted):
    async def slowly(body):
        await asyncio.sleep(0.01)
        return describing(body)

    scripted.script, model = slowly, scripted.register(admin, concurrency=3)
    trainer, job = prepared(admin, model, TEXTS + TEXTS)
    assert asked(scripted) == sorted(TEXTS) and scripted.most_at_once <= 3
    assert "20 of 20 topology records" in job["log"] and len(trainer.ids(0)) == 2
    prepared(admin, model, [*TEXTS, "Another."])
    assert asked(scripted) == sorted([*TEXTS, "Another."])


def test_the_records_decide_which_tasks_are_alike(admin, scripted):
    """The texts have nothing in common, and a first batch takes tasks that are least alike."""
    texts = ["aaa", "bbb", "ccc", "ddd"]
    alone = record(
        operations=[{"id": "z", "family": "report"}], gates=[], conflicts=[], branches=[]
    )
    for odd in (2, 3):
        scripted.script = unless([texts[odd]], lambda: json.dumps({"topology": alone}))
        trainer, _ = prepared(admin, scripted.register(admin), texts, strategy="envsched")
        assert {*trainer.ids(0)} == {"0", str(odd)}


def test_a_bad_reply_is_sent_back_with_what_is_wrong(admin, scripted):
    flawed = json.dumps({"topology": record(gates=[])})
    scripted.script = lambda body: flawed if len(body["messages"]) == 2 else describing(body)
    trainer, _ = prepared(admin, scripted.register(admin), ["Same.", "Same."])
    assert trainer.get()["status"] == "ready"
    assert "There is no gate 'g'." in scripted.requests[1]["messages"][-1]["content"]


def test_a_few_tasks_may_go_without_and_the_log_names_them(admin, scripted):
    scripted.script = unless(TEXTS[3:5], lambda: "I would rather not.")
    trainer, job = prepared(admin, scripted.register(admin))
    assert len(trainer.ids(0)) == 2 and "18 of 20 topology records" in job["log"]
    assert f"begins {TEXTS[3]!r}. Its reply could not be used. It holds no JSON" in job["log"]


@pytest.mark.slow
def test_tasks_that_went_without_do_not_fail_the_next_curriculum(admin, scripted):
    texts = [f"Task {n}." for n in range(100)]
    scripted.script, model = unless(texts[:10], lambda: "No."), scripted.register(admin)
    for _ in range(2):
        assert prepared(admin, model, texts)[0].get()["status"] == "ready"


def test_more_fail_the_curriculum_and_a_second_try_asks_only_for_the_rest(admin, scripted):
    scripted.script = unless(TEXTS[:3], lambda: refusal(400, "Filtered."))
    model = scripted.register(admin, concurrency=1)
    failed = prepared(admin, model)[0].get()
    missing = {*TEXTS} - {*asked(scripted)} | {*TEXTS[:3]}
    assert failed["status"] == "failed" and "Filtered." in failed["error"]
    assert f"{len(missing)} of the tasks got no topology record" in failed["error"]
    scripted.script, scripted.requests = describing, []
    assert prepared(admin, model)[0].get()["status"] == "ready"
    assert asked(scripted) == sorted(missing)


@pytest.mark.parametrize(
    ("script", "calls"), [(lambda body: refusal(401), 1), (lambda body: "No.", 20)]
)
def test_a_hopeless_model_is_soon_left_alone(admin, scripted, script, calls):
    scripted.script, texts = script, [f"Task {n}." for n in range(500)]
    trainer, _ = prepared(admin, scripted.register(admin, concurrency=1), texts)
    assert (trainer.get()["status"], len(scripted.requests)) == ("failed", calls)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"operations": []}, "length >= 1"),
        ({"operations": [{"id": str(n), "family": "other"} for n in range(31)]}, "length <= 30"),
        ({"operations": [{"id": "a", "family": "magic"}]}, "'magic'"),
        ({"gates": [GATE, GATE]}, "the same id"),
        ({"branches": [["c"]]}, "no operation 'c'"),
        ({"reward_groups": [{"label": "mixed", "checks": [0, 0]}]}, "exactly once"),
        ({"conflicts": None}, "conflicts"),
    ],
)
def test_a_record_that_breaks_a_rule_is_refused(changes, words):
    text = json.dumps({"topology": record(2, **changes)})
    with pytest.raises(Unusable, match=words):
        asking.read(Completion(text, [], "", "stop", Usage(), {}), checks=2)
