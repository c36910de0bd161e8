"""Health on a running hub: real faults, a real pause, and real replays."""

import asyncio
import json

import pytest

from tests.evaluations.sums import Evaluation
from tests.hubs import Hub, eventually
from tests.packages import write
from tests.scripted import calls

pytestmark = pytest.mark.heavy

SERVER = """\
import os
from ors import Environment, Server, TextBlock, ToolOutput, tool

class Shop(Environment):
    @classmethod
    def list_splits(cls):
        return ["train"]

    @classmethod
    def list_tasks(cls, split):
        return [{"number": number} for number in range(40)]

    def get_prompt(self):
        return [TextBlock(text="Go.")]

    @tool
    def crash(self) -> ToolOutput:
        raise KeyError("stock")

    @tool
    def sell(self) -> ToolOutput:
        return ToolOutput(blocks=[TextBlock(text=os.urandom(8).hex())], reward=1, finished=True)

    @tool
    def gamble(self) -> ToolOutput:
        reward = int.from_bytes(os.urandom(6), "big")
        return ToolOutput(blocks=[TextBlock(text="Done.")], reward=reward, finished=True)

Server([Shop]).run("127.0.0.1")
"""


def test_a_release_that_breaks_pauses_its_evaluations_until_the_mark_is_cleared(
    hub, tmp_path, scripted, receiver
):
    author = hub.add_user("shopkeeper")
    shop = author.publish(write(tmp_path / "shop", {"server.py": SERVER}))
    path = f"environments/{shop}/health"
    author.http.patch(f"/api/v1/{path}", json={"threshold": 0.05}).raise_for_status()
    hook = author.http.post("/api/v1/owners/shopkeeper/webhooks", json={"url": receiver.url}).json()
    is_held = True

    async def script(body):
        while is_held:
            await asyncio.sleep(0.02)
        return calls(("sell", {}))

    scripted.script, model = script, scripted.register(author, concurrency=1)
    under_way = Evaluation(author, shop, model, limit=12)
    eventually(lambda: scripted.requests)
    for index in range(30):
        author.start(shop, index=index).call("sell" if index % 5 else "crash")
    health = author.get(path)
    assert (health["status"], health["faults"], health["episodes"]) == ("unhealthy", 6, 30)

    job = f"jobs/{under_way.started['jobs'][0]}"
    eventually(lambda: "Pausing" in author.get(job)["stage"])
    is_held = False
    eventually(lambda: author.get(job)["status"] == "paused")
    paused = under_way.read()
    assert health["reason"] in paused["pause_reason"] == author.get(job)["pause_reason"]
    assert 0 < paused["played"] == len(scripted.requests) < 12
    assert health["reason"] in author.page(paused["page"])

    ran = author.cli("eval", shop, "--model", model, "--wait-paused", 0, "--json")
    late = json.loads(ran.stdout)
    assert (ran.returncode, late["status"], late["played"]) == (1, "paused", 0)
    assert health["reason"] in ran.stderr
    author.http.post(f"/api/v1/evaluations/{late['id']}/cancel").raise_for_status()
    assert author.get(f"jobs/{late['jobs'][0]}")["status"] == "cancelled"

    author.http.post(f"/api/v1/{path}/clear").raise_for_status()
    ended = under_way.ended()
    assert (ended["status"], ended["retried"], len(scripted.requests)) == ("complete", 0, 12)
    assert "worker stopped" not in author.get(job)["log"]
    eventually(lambda: len(receiver.requests) == 2)
    events = {event["type"]: event["data"] for event in receiver.events(hook["secret"])}
    assert events["release.unhealthy"]["reason"] == health["reason"]
    assert events["release.recovered"]["environment"] == shop


@pytest.mark.slow
def test_a_reward_that_does_not_repeat_is_found_and_other_differences_are_let_be(
    tmp_path, builds, isolation
):
    with Hub(tmp_path, builds=builds, ROLLYARD_REPLAYS_AN_HOUR="20") as hub:
        shop = hub.admin.publish(write(tmp_path / "shop", {"server.py": SERVER}))
        steady, lucky = hub.admin.start(shop), hub.admin.start(shop)
        steady.call("sell")
        reward = lucky.call("gamble")["reward"]
        path = f"environments/{shop}/health"
        eventually(lambda: hub.admin.get(path)["replays"]["replayed"] == 2, 90)
        health = hub.admin.get(path)
        [differing] = health["replays"]["episodes"]
        assert (differing["episode"], differing["reward"]) == (lucky.id, reward)
        marks = [hub.admin.get(f"episodes/{each.id}")["quarantine"] for each in (steady, lucky)]
        assert marks == [None, "flagged"]
        assert (health["episodes"], health["warnings"][0]["kind"]) == (2, "reward-differs")
        assert hub.admin.get("notifications")["results"][0]["event"] == "release.warning"
    assert "Traceback" not in hub.log.read_text()
