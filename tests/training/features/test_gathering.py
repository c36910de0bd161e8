"""What is gathered of hosted tasks, as the model of a curriculum sees it on a real hub.

Each framework's format has a test like these in `tests/formats/conformance.py`.
"""

import json
import shutil

import pytest

from tests.formats.conformance import PACKAGES
from tests.hubs import FIXTURES, User
from tests.training.features.samples import shown_to_a_model
from tests.training.trained import Trainer

ASKED = "Refund the order for a teapot."
CHAT_IN_TASK_2 = """if task_spec["n"] == 2:
            import os, urllib.request
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            urllib.request.urlopen(url, b'{"model": "clerk", "messages": []}')"""


def test_a_writers_model_sees_the_state_and_the_tools_source(admin, shop, scripted):
    (shown,) = shown_to_a_model(admin, scripted, shop, limit=1)
    assert shown["instruction"] == ASKED
    assert "orders size_zero order_id item voucher status status paid" in shown["state"]
    assert "tangerine" in shown["state"]
    assert shown["tools"]["refund"] == "Pay an order back."
    assert shown["sources"]["refund"].startswith("def refund(self, given: Order)")


def test_any_others_sees_only_what_a_player_does(admin, outsider, shop, scripted):
    wanted = {"name": "trainer", "scopes": ["play"]}
    token = admin.http.post("/api/v1/tokens", json=wanted).raise_for_status().json()["token"]
    for user, owner in [(outsider, outsider), (User(admin.hub, "admin", "", token), admin)]:
        (shown,) = shown_to_a_model(user, scripted, shop, model=scripted.register(owner), limit=1)
        assert (shown["instruction"], {*shown}) == (ASKED, {"instruction", "tools"})
    assert "tangerine" not in json.dumps(scripted.requests)


@pytest.mark.slow
def test_a_tables_hidden_tests_are_its_checks_and_its_other_columns_stay_out(
    admin, outsider, scripted, tmp_path
):
    row = {"prompt": "Write twice(n).", "tests": ["assert twice(21) == 42"], "worked": "n + n"}
    (table := tmp_path / "twice.jsonl").write_text(json.dumps(row))
    environment = admin.publish(table, "--verifier", "code")
    (own,), (public,) = (shown_to_a_model(u, scripted, environment) for u in (admin, outsider))
    assert [check["code"] for check in own.pop("checks")] == row["tests"]
    assert own == public and (own["instruction"], own["verifier"]) == (row["prompt"], "code")
    assert "n + n" not in json.dumps(scripted.requests)


@pytest.mark.slow
def test_an_envscaler_task_has_checks_that_may_hold_at_reset(admin, isolation, scripted, tmp_path):
    environment = admin.publish(shutil.copytree(PACKAGES / "library", tmp_path / "checked"))
    (shown,) = shown_to_a_model(admin, scripted, environment)
    assert [(check["description"], check["holds_at_reset"]) for check in shown["checks"]] == [
        ("Is the book from vault-7 lent?", False),
        ("For a week?", False),
        ("Are the books as they were?", True),
    ]
    assert "books size_zero title shelf" in shown["state"]
    assert {*shown["sources"]} == {"find_book", "lend", "burn"}


@pytest.mark.slow
def test_tasks_that_are_made_on_demand_are_made_in_the_sandbox(admin, outsider, scripted, tmp_path):
    environment = admin.publish(shutil.copytree(FIXTURES / "vault", tmp_path / "made-to-order"))
    shown = shown_to_a_model(outsider, scripted, environment, variant="made", limit=160)
    assert len({each["instruction"] for each in shown}) == 160
    assert "ANSWER" not in json.dumps(scripted.requests)


@pytest.mark.slow
def test_a_task_that_cannot_be_opened_is_logged_without_its_answer(
    admin, outsider, isolation, tmp_path
):
    package = shutil.copytree(FIXTURES / "shop", tmp_path / "failing-shop")
    source = (package / "server.py").read_text()
    failing = 'assert task_spec["n"] != 2, task_spec["voucher"]\n        self.greeted = False'
    (package / "server.py").write_text(source.replace("self.greeted = False", failing))
    trainer = Trainer.on_hub(outsider, environments=[admin.publish(package)], batch_size=7)
    log = outsider.get(f"jobs/{trainer.get()['job']}")["log"]
    assert log.count("could not be opened") == 1 and "train/2 could not be opened" in log
    assert "tangerine" not in log
    assert len(trainer.ids(0)) == 7


@pytest.mark.slow
def test_opening_a_task_never_spends_on_its_model(admin, isolation, scripted, tmp_path):
    package = shutil.copytree(FIXTURES / "shop", tmp_path / "chatty-shop")
    (package / "rollyard.toml").write_text(
        f"[harness.models]\nclerk = '{scripted.register(admin)}'"
    )
    source = (package / "server.py").read_text()
    (package / "server.py").write_text(source.replace("self.greeted = False", CHAT_IN_TASK_2))
    environment, before = admin.publish(package), len(scripted.requests)
    trainer = Trainer.on_hub(admin, environments=[environment], batch_size=7)
    log = admin.get(f"jobs/{trainer.get()['job']}")["log"]
    assert (
        log.count("could not be opened") == 1 and "2 could not be opened: It needs a model" in log
    )
    assert len(scripted.requests) == before
