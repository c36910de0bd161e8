"""Replaying an episode, and branching from one."""

import json
import uuid

import pytest

from episodes.replaying import differences
from tests.hubs import FIXTURES, Episode
from tests.packages import write
from tests.wire import Session

pytestmark = pytest.mark.heavy

DRAW = "import random, uuid; result = random.random(), str(uuid.uuid4())"
ENTROPY = "import os; result = os.urandom(8).hex()"
SQL = "import sqlite3; self.x = sqlite3.connect(':memory:').execute(\"SELECT {}\").fetchall()"
GALLERY_NEEDS = (FIXTURES / "gallery/requirements.txt").read_text()
TWOFOLD = """
from openreward.environments import Environment, Server, TextBlock, ToolOutput, tool
from openreward.environments.types import Message

class Twofold(Environment):
    times = 0
    list_splits = classmethod(lambda cls: ["train"])
    list_tasks = classmethod(lambda cls, split: [{}])

    def get_prompt(self):
        self.times += 1
        return [TextBlock(text="Go.")]

    def get_messages(self):
        return [Message(role="user", blocks=self.get_prompt())]

    @tool
    def asked(self) -> ToolOutput:
        return ToolOutput(blocks=[TextBlock(text=str(self.times))])

Server([Twofold]).run("127.0.0.1")
"""
EXACT = {"matches": True, "difference": None, "unseeded": None}


def by(user, id):
    return Episode(user, {"id": id})


def refusal(episode, route, **body):
    response = episode.user.http.post(f"{episode.path}/{route}", json=body)
    assert response.json()["hint"]
    return response.status_code, response.json()["code"]


def test_a_difference_is_narrowed_to_the_first_value_that_differs():
    recorded = {"messages": [{"blocks": ["a", "b"]}], "reward": 1}
    found = differences.first(3, recorded, {"messages": [{"blocks": ["a", "c"]}], "reward": 0})
    assert found == differences.Difference(3, "messages[0].blocks[1]", "b", "c")
    found = differences.first(3, recorded, {"messages": [], "reward": 1})
    assert (found.field, found.replayed) == ("messages", [])
    assert differences.first(3, recorded, dict(recorded)) is None


def test_a_seeded_episode_replays_exactly_and_the_replay_leaves_no_trace(admin, workbench):
    episode = admin.start(workbench, variant="endless", index=7)
    episode.call("python", source=DRAW)
    episode.step(calls=[{"tool": "count", "input": {}}, {"tool": "nothing", "input": {}}])
    assert episode.replay() == EXACT | {"steps": 2}
    assert episode.say("count") == "2"
    episode.call("pay", reward="1", finished=True)
    assert episode.replay() == EXACT | {"steps": 4}
    assert admin.get("episodes", environment=workbench)["results"][0]["id"] == episode.id


def test_replay_reports_the_first_difference_and_its_likely_cause(admin, workbench):
    episode = admin.start(workbench)
    episode.call("count")
    recorded = [episode.say("python", source=ENTROPY) for _ in range(2)]
    verdict = episode.replay()
    assert (verdict["matches"], verdict["unseeded"]) == (False, "os.urandom")
    found = verdict["difference"]
    assert (found["seq"], found["field"]) == (1, "messages[0].blocks[0].text")
    assert recorded[0] == found["recorded"] != found["replayed"]
    assert refusal(episode, "branch", steps=2) == (409, "diverged")
    assert episode.branch(1).say("count") == "2"


@pytest.mark.parametrize(
    "source, named",
    [
        ("import secrets; self.x = secrets.randbelow(2)", "os.urandom"),
        ("self.x = open('/dev/urandom', 'rb').read(1)", "/dev/urandom"),
        ("from time import time; self.x = time()", "time.time"),
        ("from datetime import datetime; self.x = datetime.now()", "datetime.now"),
        (SQL.format("CURRENT_TIMESTAMP"), "SQLite's clock or generator"),
        (SQL.format("'never'"), None),
        ("import os; os.system('date > /tmp/now')", "another process"),
        ("self.x = asyncio.ensure_future(asyncio.sleep(600))", "a background task"),
        ("import threading; threading.Timer(600, print).start()", "a background thread"),
        ("import logging, multiprocessing; logging.warning('Noted.'); time.sleep(0.01)", None),
    ],
)
def test_replay_names_hidden_chance_that_no_observation_shows(admin, workbench, source, named):
    episode = admin.start(workbench)
    episode.say("python", source=source)
    assert episode.replay() == EXACT | {"steps": 1, "unseeded": named}
    branch = episode.branch(1)
    assert branch.close()["config"].get("unseeded") == named
    episode.close()


def test_faults_replay_too(admin, workbench):
    episode = admin.start(workbench)
    episode.call("python", source="1 / 0")
    assert episode.replay()["matches"]
    for index in range(3):
        broken = admin.start(workbench, "broken", index)
        assert broken.replay()["matches"]
        assert refusal(broken, "branch", steps=0) == (409, "not_replayable")


def test_an_ors_episode_replays_with_its_prompt_asked_for_when_it_was(admin, workbench):
    session = Session(admin, workbench)
    session.post("create", task_spec={"number": 9, "prompt": "self.total += 10"})
    session.say("count")
    session.get("prompt")
    assert session.say("count") == "12"
    episode = by(admin, session.sid)
    assert episode.replay() == EXACT | {"steps": 2}
    assert episode.branch(2).say("count") == "13"
    assert episode.branch(0).opening["messages"][0]["blocks"][0]["text"] == "Task 9, prompt 1."


@pytest.mark.slow
def test_a_prompt_that_was_asked_for_in_both_forms_is_replayed_in_both(admin, tmp_path):
    files = {"server.py": TWOFOLD, "requirements.txt": GALLERY_NEEDS}
    session = Session(admin, admin.publish(write(tmp_path / "twofold", files))).create()
    session.get("prompt")
    session.say("asked")
    session.get("messages")
    assert session.say("asked") == "2"
    assert by(admin, session.sid).replay()["matches"]


def test_an_openreward_environment_replays_exactly(admin, gallery):
    episode = admin.start(gallery, variant="chat")
    episode.step(text="yes")
    assert episode.replay() == EXACT | {"steps": 1}


def test_a_branch_goes_its_own_way_from_the_state_at_its_step(admin, workbench):
    parent = admin.start(workbench, variant="endless", config={"max_steps": 5})
    parent.call("pay", reward="0.25")
    parent.call("count")
    drawn = parent.say("python", source=DRAW)
    parent.call("pay", reward="0.5", finished=True)

    branch = parent.branch(2, model="searcher")
    opened = branch.opening
    assert (opened["parent"], opened["branched_at"], opened["steps"]) == (parent.id, 2, 2)
    assert (opened["status"], opened["custom"], opened["model"]) == ("running", True, "searcher")
    assert [step["action"]["calls"][0]["tool"] for step in opened["history"]] == ["pay", "count"]
    assert "bonus" in [tool["name"] for tool in opened["tools"]]
    assert branch.say("python", source=DRAW) == drawn
    assert branch.say("count") == "2"
    last = branch.call("count")
    assert (last["status"], last["episode_reward"]) == ("truncated", 0.25)
    assert [step["seq"] for step in branch.trajectory()] == [0, 1, 2, 3, 4]
    assert branch.replay() == EXACT | {"steps": 5}
    assert (parent.read()["steps"], parent.read()["reward"]) == (4, 0.75)
    assert refusal(parent, "branch", steps=4) == refusal(parent, "branch", steps=-1)
    assert refusal(parent, "branch", steps=4) == (422, "invalid")


def test_a_branch_with_an_id_starts_once(admin, workbench):
    parent, id = admin.start(workbench, variant="endless"), str(uuid.uuid4())
    parent.call("count")
    assert parent.branch(1, id=id).opening == parent.branch(1, id=id).opening
    assert refusal(parent, "branch", steps=0, id=id) == (409, "id_used")


def test_a_players_secrets_must_be_sent_again(admin, workbench):
    secrets = {"KEY": "open sesame"}
    episode = admin.start(workbench, secrets=secrets)
    episode.call("python", source="result = self.secrets['KEY']")
    assert refusal(episode, "replay") == (409, "not_replayable")
    assert episode.replay(secrets=secrets)["matches"]
    branch = episode.branch(1, secrets=secrets)
    assert branch.say("python", source="result = self.secrets['KEY']") == '"open sesame"'
    assert "sesame" not in json.dumps(branch.trajectory())

    episode.call("python", source="self.typed = 'open sesame'")
    assert refusal(episode, "branch", steps=2, secrets=secrets) == (409, "not_replayable")


def test_a_held_out_task_is_searched_only_by_writers(admin, outsider):
    vault = admin.publish(FIXTURES / "vault", "--name", "searched")
    hidden, open = outsider.start(vault, "test"), outsider.start(vault)
    assert refusal(hidden, "replay") == refusal(hidden, "branch", steps=0) == (403, "forbidden")
    group = {"environment": vault, "split": "test", "index": 0, "size": 2}
    assert outsider.http.post("/api/v1/groups", json=group).status_code == 403
    assert open.replay()["matches"]
    assert by(admin, hidden.id).branch(0).opening["held_out"]
    assert refusal(by(outsider, admin.start(vault).id), "replay") == (404, "not_found")
