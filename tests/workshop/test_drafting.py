"""A scripted model drafts environments on a real hub."""

import asyncio
import json
import socket
import threading

import pytest

from tests.hubs import Hub, eventually
from tests.packages import write
from tests.scripted import calls, refusal
from tests.workshop import drafted
from tests.workshop.drafted import changed, draft, fresh_name, in_a_step, in_turn, reply, told
from workshop.drafting import listings

pytestmark = pytest.mark.usefixtures("isolation")

IMPATIENT = drafted.MANIFEST.replace("step_timeout = 10", "step_timeout = 2")
PAYS_ANYTHING = changed(' and params.number == 2 * self.task_spec["given"]', "")


def leftovers(hub):
    return hub.query("SELECT name FROM environments_environment WHERE is_scratch")


def players(writer, weak, strong):
    """A script for three models. Those that play are given the number to double."""

    def script(body):
        if body["model"] not in ("weak", "strong"):
            return writer(body)
        given = int(told(body).split()[-1])
        return calls(("submit", {"number": {"weak": weak, "strong": strong}[body["model"]](given)}))

    return script


def pair(scripted, user):
    return {side: scripted.register(user, served_as=side) for side in ("weak", "strong")}


@pytest.mark.slow
def test_a_draft_is_repaired_from_what_it_is_told_and_kept_private_with_its_cost(
    admin, outsider, scripted
):
    scripted.script = in_turn(
        changed("def solution(self):", "def solution(self)"),
        changed("from pydantic import BaseModel", "from pydantic import BaseModle"),
        changed('[("submit", {"number": 2 *', '[("submit", {"number": 3 *'),
        PAYS_ANYTHING,
        f"Only this changes.\n\n**server.py**\n```python\n{drafted.SERVER}```",
    )
    model, name = scripted.register(admin, input_price=2, output_price=10), fresh_name()

    result = admin.cli("draft", "Double a number.", "--model", model, "--name", name, "--json")

    outcome = json.loads(result.stdout)
    assert (result.returncode, outcome["status"]) == (0, "ready"), outcome
    assert outcome["environment"] == f"admin/{name}"
    _, parsing, loading, solving, auditing = map(told, scripted.requests)
    assert "server.py does not parse" in parsing and "def solution(self)" in parsing
    assert "cannot import name 'BaseModle'" in loading
    assert 'submit({"number": 951})' in solving and "success False" in solving
    assert "(blocking)" in auditing and "junk-pays" in auditing

    environment = admin.get(f"environments/admin/{name}")
    (release,) = environment["releases"]
    usage, mark = outcome["usage"], release["model_written"]
    assert environment["private"] and environment["model_written"]
    assert (mark["model"], mark["run"]) == (model, outcome["id"])
    assert mark["tokens"] == usage["input_tokens"] + usage["output_tokens"] > 0
    assert mark["cost"] == pytest.approx(
        (2 * usage["input_tokens"] + 10 * usage["output_tokens"]) / 1e6
    )
    assert release["verdict"] in ("clean", "warnings") and release["verdict_basis"] == "full"
    assert admin.start(f"admin/{name}").call("submit", number=634)["reward"] == 1
    for path in f"environments/admin/{name}", f"workshop/runs/{outcome['id']}":
        assert outsider.http.get(f"/api/v1/{path}").status_code == 404
    for path in f"/?q={name}", f"/envs/admin/{name}/", release["page"]:
        assert ">model-written<" in admin.page(path)
    page = admin.page(f"/workshop/{outcome['id']}/")
    assert all(text in page for text in ("BaseModle", "junk-pays", 'class="added"', "tokens, $"))
    assert leftovers(admin.hub) == []


@pytest.mark.slow
def test_the_example_in_the_prompt_passes(admin, scripted):
    scripted.script = lambda body: body["messages"][0]["content"].partition("## An example")[2]
    run = draft(admin, scripted.register(admin), rounds=1, name=fresh_name())
    (only,) = run["rounds"]
    assert run["status"] == "succeeded", only["problem"]
    assert only["measured"]["solutions"] == {"tried": 50, "succeeded": 50}
    assert only["measured"]["audit"]["findings"] == []


@pytest.mark.slow
def test_bad_code_costs_one_round_each_and_leaves_nothing_behind(admin, scripted, tmp_path):
    listener, outside = socket.create_server(("127.0.0.1", 0)), tmp_path / "outside.txt"
    port = listener.getsockname()[1]
    tries = [
        (in_a_step("while True: pass", IMPATIENT), "timeout"),
        (in_a_step("reward = float('nan')"), "bad_reward"),
        (in_a_step("import os; os._exit(3)"), "crash"),
        (in_a_step(f"import socket; socket.create_connection(('127.0.0.1', {port}))"), "Error"),
        (changed(drafted.AT_IMPORT, f"open({str(outside)!r}, 'w')\nNUMBERS = "), "outside.txt"),
        (changed("def solution(", "def hint("), "There is no solution"),
        (changed('return [("submit"', 'return [1 / 0, ("submit"'), "ZeroDivisionError"),
        (changed("[317, 452, 689]", "range(5000)"), "It has 5,001 tasks"),
        ({"content": reply()[:200], "finish_reason": "length"}, "cut off"),
        ("I would rather not.", "The reply has no file"),
    ]
    scripted.script, name = in_turn(*(each for each, _ in tries)), fresh_name()

    with listener:
        run = draft(admin, scripted.register(admin), rounds=len(tries), name=name)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    assert (run["status"], run["result"]) == ("failed", None)
    assert "Its 10 rounds are spent" in run["error"]
    for round, (_, reason) in zip(run["rounds"], tries, strict=True):
        assert reason in round["problem"]
    for round, request in zip(run["rounds"], scripted.requests[1:], strict=False):
        assert round["problem"] in told(request)
    assert not outside.exists()
    assert admin.http.get(f"/api/v1/environments/admin/{name}").status_code == 404
    assert name not in admin.http.get("/pypi/admin/simple/").text
    assert leftovers(admin.hub) == []


@pytest.mark.slow
def test_the_weak_model_must_not_win_and_a_fault_is_no_score(admin, scripted):
    drafts = in_a_step("assert params.number != 633"), reply(), reply()
    writer, asked = in_turn(*drafts), []

    def write(body):
        asked.append(body)
        return writer(body)

    def weak(given):
        return 2 * given - (len(asked) != 2)

    scripted.script = players(write, weak, lambda given: 2 * given - (len(asked) == 2))
    model = scripted.register(admin)

    run = draft(admin, model, name=fresh_name(), **pair(scripted, admin))

    faulted, lost, won = run["rounds"]
    assert "AssertionError" in faulted["problem"] and faulted["measured"]["contest"] is None
    assert lost["measured"]["contest"] == {"tasks": 4, "weak": 1, "strong": 0}
    assert "A weak model earned more than a strong one" in told(asked[2])
    assert won["measured"]["contest"] == {"tasks": 4, "weak": 0, "strong": 1}
    assert run["status"] == "succeeded"
    assert won["usage"]["input_tokens"] > len(json.dumps(asked[2]["messages"])) // 4


@pytest.mark.slow
def test_no_reward_is_no_zero_and_a_tie_is_said_to_show_nothing(admin, scripted):
    writer = in_turn(in_a_step("reward = None if params.number == 633 else reward"), reply())
    scripted.script = players(writer, lambda given: 2 * given - 1, lambda given: 0)
    run = draft(admin, scripted.register(admin), name=fresh_name(), **pair(scripted, admin))
    unpaid, tied = run["rounds"]
    assert "finished with no reward" in unpaid["problem"]
    assert tied["measured"]["contest"] == {"tasks": 4, "weak": 0, "strong": 0}
    assert run["status"] == "succeeded"
    assert "which shows nothing" in admin.get(f"jobs/{run['id']}")["log"]
    assert "A tie shows nothing" in admin.page(run["page"])


@pytest.mark.slow
def test_a_strong_model_that_fails_gives_no_pass(admin, scripted):
    scripted.script = lambda body: {"strong": refusal(401), "weak": "No."}.get(
        body["model"], reply()
    )
    run = draft(admin, scripted.register(admin), **pair(scripted, admin))
    assert (run["status"], run["result"]) == ("failed", None)
    assert "A model failed" in run["error"]
    assert leftovers(admin.hub) == []


@pytest.mark.slow
def test_a_name_that_is_taken_meanwhile_is_left_alone(admin, scripted, tmp_path):
    name, may_reply = fresh_name(), threading.Event()

    async def script(body):
        await asyncio.to_thread(may_reply.wait, 120)
        return reply()

    scripted.script, model = script, scripted.register(admin)
    id = drafted.start(admin, model, name=name)
    admin.publish(write(tmp_path), "--name", name)
    before = admin.get(f"environments/admin/{name}")
    may_reply.set()

    assert drafted.ended(admin, id)["result"] == f"admin/{name}-2@0.1.0"
    assert admin.get(f"environments/admin/{name}") == before
    assert (before["model_written"], before["releases"][0]["model_written"]) == (False, None)
    again = {"description": "Again.", "model": model, "name": name}
    assert admin.http.post("/api/v1/workshop/drafting", json=again).json()["code"] == "name_taken"


@pytest.mark.slow
def test_a_draft_that_is_being_built_is_seen_by_nobody_and_goes_with_a_cancel(admin, scripted):
    scripted.script = lambda body: changed("NUMBERS = ", "import time\ntime.sleep(200)\nNUMBERS = ")
    id = drafted.start(admin, scripted.register(admin))
    ((name,),) = eventually(lambda: leftovers(admin.hub), 120)
    eventually(lambda: admin.get(f"workshop/runs/{id}")["stage"].startswith("Loading"), 120)

    assert admin.http.get(f"/api/v1/environments/admin/{name}").status_code == 404
    assert name not in admin.page("/") + admin.http.get("/api/v1/environments").text
    admin.http.post(f"/api/v1/jobs/{id}/cancel").raise_for_status()

    eventually(lambda: not leftovers(admin.hub))
    (round,) = drafted.ended(admin, id)["rounds"]
    assert round["ended_at"] is None and "server.py" in listings.read(round["code"])


@pytest.mark.thorough
def test_with_one_worker_a_draft_outlasts_a_restart_and_an_endless_import(
    tmp_path, builds, scripted
):
    endless = changed(drafted.AT_IMPORT, "import time\nwhile True: time.sleep(1)\nNUMBERS = ")
    scripted.script = in_turn(endless, reply())
    with Hub(tmp_path, builds=builds, ROLLYARD_JOBS_AT_ONCE="1", ROLLYARD_LOAD_SECONDS="15") as hub:
        id = drafted.start(hub.admin, scripted.register(hub.admin))
        eventually(lambda: leftovers(hub), 120)
        hub.stop()
        run = drafted.ended(hub.start().admin, id)

    assert run["result"] == "admin/doubling-draft@0.1.0", run["error"]
    assert "15 seconds" in run["rounds"][0]["problem"]
    assert len(scripted.requests) == 2


def test_a_model_that_fails_leaves_the_finished_rounds(admin, scripted):
    scripted.script = in_turn("No files.", refusal(401, "The key has lapsed."))
    run = draft(admin, scripted.register(admin))
    assert run["status"] == "failed" and "The key has lapsed" in run["error"]
    assert [round["reply"] for round in run["rounds"]] == ["No files."]


def test_no_round_begins_that_the_tokens_have_no_room_for(admin, scripted):
    scripted.script = lambda body: "No files."
    run = draft(admin, scripted.register(admin), token_budget=6000, rounds=50)
    assert "budget of 6,000 tokens" in run["error"]
    assert 0 < run["usage"]["input_tokens"] + run["usage"]["output_tokens"] < 6000
    first, second = (request["max_tokens"] for request in scripted.requests)
    assert 6000 > first > second


@pytest.mark.parametrize(
    ("wrong", "status", "said"),
    [
        ({"description": " \n"}, 422, "is empty"),
        ({"model": "absent"}, 404, "no model"),
        ({"weak": "absent"}, 422, "go together"),
        ({"rounds": 0}, 422, "rounds"),
        ({"round": 3}, 422, "unknown field"),
        ({"name": "nobody/x"}, 403, "no owner"),
        ({"name": "~x"}, 400, "not a valid name"),
        ({"dependencies": ["--index-url x"]}, 422, "not a requirement"),
    ],
)
def test_a_wrong_request_is_refused_before_any_call(admin, scripted, wrong, status, said):
    wanted = {"description": "Sums.", "model": scripted.register(admin)} | wrong
    response = admin.http.post("/api/v1/workshop/drafting", json=wanted)
    assert (response.status_code, scripted.requests) == (status, [])
    assert said in response.json()["detail"]
