from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hubs import FIXTURES
from tests.packages import write
from tests.wire import Session


@pytest.fixture
def episode(admin, workbench):
    episode = admin.start(workbench, index=2, seed=7)
    yield episode
    episode.close()


def test_an_episode_opens_with_its_messages_and_tools(episode):
    opening = episode.opening
    block = {"type": "text", "text": "Task 2, prompt 1.", "detail": None}
    assert opening["messages"] == [{"role": "user", "blocks": [block]}]
    assert "echo" in [tool["name"] for tool in opening["tools"]]
    expected = {"environment": "admin/workbench", "version": "1.0.0", "seed": 7, "steps": 0}
    expected |= {"status": "running", "reward": None, "success": None, "fault": None}
    assert opening.items() >= expected.items()
    assert episode.read().items() >= expected.items()


def test_a_step_is_stored_before_its_reply(hub, episode):
    for count in range(1, 11):
        episode.call("count")
        id = episode.id.replace("-", "")
        assert hub.query("SELECT count(*) FROM episodes_step WHERE episode_id = ?", id) == [
            (count,)
        ]
    assert episode.read()["steps"] == 10


def test_a_turn_may_hold_text_and_several_calls(episode):
    calls = [
        {"id": "a", "tool": "pay", "input": {"reward": "0.25"}},
        {"id": "b", "tool": "nope", "input": {}},
        {"id": "c", "tool": "pay", "input": {"reward": "0.75", "finished": True}},
        {"id": "d", "tool": "pay", "input": {"reward": "5"}},
    ]
    reply = episode.step(text="Let me see.", calls=calls)
    assert [(m["role"], m["call_id"], m.get("error")) for m in reply["messages"]] == [
        ("tool", "a", None),
        ("tool", "b", "not_found"),
        ("tool", "c", None),
        ("tool", "d", "episode_finished"),
    ]
    assert (reply["reward"], reply["status"], reply["episode_reward"]) == (1, "finished", 1)
    assert episode.trajectory()[0]["action"] == {"text": "Let me see.", "calls": calls}
    assert episode.read()["success"] is True


def test_text_alone_goes_to_the_terminal_tool_or_is_a_mistake(admin, gallery, episode):
    assert admin.start(gallery, variant="chat").step(text="yes")["reward"] == 1
    reply = episode.step(text="Hello?")
    assert (reply["messages"][0]["error"], reply["status"]) == ("no_call", "running")


def test_tools_come_with_a_step_only_when_they_changed(admin, workbench):
    episode = admin.start(workbench, variant="endless")
    first, second = episode.call("count"), episode.call("count")
    assert "bonus" in [tool["name"] for tool in first["tools"]]
    assert second["tools"] is None


def test_retries_get_the_stored_reply_even_racing_the_original(episode):
    def post(_):
        return episode.post(seq=0, tool="count", input={"seconds": 0.2}).json()

    with ThreadPoolExecutor(5) as pool:
        replies = list(pool.map(post, range(5)))
    episode.seq = 1
    assert episode.say("count") == "2"
    episode.call("pay", finished=True)
    assert replies == [post(None)] * 5
    assert replies[0]["status"] == "running"


def test_a_gap_another_action_and_a_step_after_the_end_are_conflicts(episode):
    episode.call("count")
    refusals = [episode.post(seq=5, tool="count"), episode.post(seq=0, tool="picture")]
    episode.call("pay", reward="1", finished=True)
    refusals.append(episode.post(seq=2, tool="pay", input={"reward": "1"}))
    assert [(r.status_code, r.json()["code"]) for r in refusals] == [
        (409, "wrong_seq"),
        (409, "seq_used"),
        (409, "episode_ended"),
    ]
    assert episode.read()["reward"] == 1


def test_closing_grades_an_episode_as_it_stands(hub, episode):
    episode.call("pay", reward="0.125")
    closed = episode.close()
    assert (closed["status"], closed["reward"], closed["success"]) == ("abandoned", 0.125, False)
    assert episode.close() == closed
    sql = "SELECT verifier, verifier_version, reward FROM episodes_score WHERE episode_id = ?"
    assert hub.query(sql, episode.id.replace("-", "")) == [("environment", "1.0.0", 0.125)]


def test_the_seed_decides_chance(admin, workbench):
    def draw(seed):
        source = "import random, uuid; result = random.random(), str(uuid.uuid4()), hash('a')"
        return admin.start(workbench, seed=seed).say("python", source=source).split(", ")

    first, again, other = draw(1), draw(1), draw(2)
    assert first == again
    assert [a == b for a, b in zip(first, other, strict=True)] == [False, False, True]


def test_the_manifest_adds_a_system_prompt_and_can_take_the_last_reward(admin, tmp_path):
    manifest = '[harness]\nsystem_prompt = "Be kind."\n[verifier]\ntotal = "last"'
    source = (FIXTURES / "workbench/server.py").read_text()
    write(tmp_path, {"server.py": source, "rollyard.toml": manifest})
    name = admin.publish(tmp_path, "--name", "kindly")
    episode = admin.start(name)
    assert [message["role"] for message in episode.opening["messages"]] == ["system", "user"]
    assert Session(admin, name).create().get("prompt").json()[0]["text"] == "Be kind."
    episode.call("pay", reward="3")
    assert episode.call("pay", reward="-2", finished=True)["episode_reward"] == -2


def test_lists_are_newest_first_filtered_and_paged(admin, gallery):
    ids = [admin.start(gallery).close()["id"] for _ in range(3)]
    admin.start(gallery).call("submit", answer="red")
    page = admin.get("episodes", environment=f"{gallery}@0.1", status="abandoned", limit=2)
    following = admin.http.get(page["next"]).json()
    assert [e["id"] for e in page["results"] + following["results"]][:3] == ids[::-1]
    assert admin.http.get("/api/v1/episodes?status=lost").json()["code"] == "invalid"
    assert admin.http.get("/api/v1/episodes?cursor=cD1mb28=").status_code == 404


def test_a_trajectory_is_paged(admin, episode):
    for _ in range(3):
        episode.call("count")
    page = admin.get(f"episodes/{episode.id}/steps", limit=2)
    last = admin.http.get(page["next"]).json()
    assert [step["seq"] for step in page["results"] + last["results"]] == [0, 1, 2]
    assert last["next"] is None


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"tool": "count"}, "seq"),
        ({"seq": -1, "tool": "count"}, "seq"),
        ({"seq": 0}, "needs"),
        ({"seq": 0, "input": {}}, "needs a `tool`"),
        ({"seq": 0, "tool": "count", "calls": [{"tool": "count", "input": {}}]}, "not both"),
        ({"seq": 0, "calls": [{"name": "count"}]}, "name"),
    ],
)
def test_a_malformed_step_is_named_and_the_episode_goes_on(episode, body, named):
    response = episode.post(**body)
    assert (response.status_code, set(response.json())) == (422, {"code", "detail", "hint"})
    assert named in response.json()["detail"]
    assert episode.say("count") == "1"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"environment": "admin/nothing"}, "unknown_environment"),
        ({"environment": "admin/workbench@9"}, "unknown_release"),
        ({"environment": "admin/workbench@not a version"}, "unknown_release"),
        ({"variant": "other"}, "unknown_variant"),
        ({"split": "other"}, "invalid_split"),
        ({"index": 10**30}, "invalid_index"),
        ({"seed": 2**64}, "invalid"),
    ],
)
def test_an_episode_that_cannot_exist_is_refused(admin, workbench, change, code):
    wanted = {"environment": workbench, "split": "train", "index": 0} | change
    response = admin.http.post("/api/v1/episodes", json=wanted)
    assert (response.is_client_error, response.json()["code"]) == (True, code)
