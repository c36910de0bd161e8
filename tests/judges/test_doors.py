"""An episode ends as `grading` on a real hub, and every door comes to tell its reward."""

from types import SimpleNamespace

import pytest

from rollyard import Client, HubError, trl
from tests import packages
from tests.hubs import FIXTURES, Episode, eventually
from tests.judges.bench import Judge
from tests.mcp_clients import ByHand
from tests.scripted import ScriptedModel

MANIFEST = """
name = "tutored"

[harness]
max_steps = 4

[verifier]
model = "tutor"
success_at = 2

[[verifier.parts]]
kind = "judge"
weight = 2

[[verifier.parts]]
kind = "process"
every = 2
"""


@pytest.fixture(scope="module")
def tutor(admin):
    with ScriptedModel(Judge()) as model:
        model.register(admin, "tutor", retries=0)
        yield model


@pytest.fixture(scope="module")
def tutored(admin, tutor, tmp_path_factory):
    source = (FIXTURES / "workbench" / "server.py").read_text()
    files = {"server.py": source, "rollyard.toml": MANIFEST}
    return admin.publish(packages.write(tmp_path_factory.mktemp("tutored"), files))


@pytest.fixture
def adjourned(tutor):
    tutor.script.adjourned.set()
    yield tutor.script.adjourned
    tutor.script.adjourned.clear()


def finish(note, reward="0.5"):
    return {"reward": reward, "finished": True, "metadata": {"note": note}}


def graded(episode):
    eventually(lambda: episode.read()["status"] != "grading")
    return episode.user.get(f"episodes/{episode.id}/reward")


def start_group(user, environment, size, **more):
    wanted = {"environment": environment, "split": "train", "index": 0, "size": size, **more}
    group = user.http.post("/api/v1/groups", json=wanted).raise_for_status().json()
    return f"groups/{group['id']}", [Episode(user, each) for each in group["episodes"]]


def done(user, path):
    eventually(lambda: user.get(path)["status"] == "done")
    return user.get(path)


def test_it_has_no_reward_until_the_judge_has_spoken(admin, tutored, adjourned):
    episode = admin.start(tutored)
    episode.call("pay", reward="0.125")
    episode.call("echo", text="Hm.")
    last = episode.call("pay", **finish("hold, worth 7.5"))
    assert (last["status"], last["reward"], last["episode_reward"]) == ("grading", 0.5, None)
    waiting = episode.read()
    assert (waiting["status"], waiting["reward"], waiting["success"]) == ("grading", None, None)
    assert episode.post(seq=3, tool="echo", input={"text": "More."}).status_code == 409
    assert episode.close()["status"] == "grading"
    listed = admin.get("episodes", environment=tutored, status="grading")["results"]
    assert episode.id in [each["id"] for each in listed]

    adjourned.clear()
    told = graded(episode)
    process = (0.1 * 2 + 0.3) / 3
    assert told["reward"] == pytest.approx(0.625 + 2 * 0.75 + process, abs=1e-15)
    assert (told["status"], told["success"]) == ("finished", True)
    ((whole,),) = (score["components"] for score in told["scores"])
    own, judged, stretches = whole["parts"]
    assert (own["reward"], judged["reward"], judged["reasoning"]) == (0.625, 0.75, "As I see it.")
    by_stretch = [(each["steps"], each["reward"]) for each in stretches["parts"]]
    assert by_stretch == [([0, 1], 0.1), ([2, 2], 0.3)]
    assert episode.post(seq=2, tool="pay", input=finish("hold, worth 7.5")).json() == last


def test_a_replay_asks_no_judge_and_a_branch_gets_its_own_verdict(admin, tutor, tutored):
    episode = admin.start(tutored)
    episode.call("echo", text="Hm.")
    episode.call("pay", **finish("worth 10"))
    assert graded(episode)["reward"] == pytest.approx(2.6)
    asked = len(tutor.requests)
    assert episode.replay()["matches"] and len(tutor.requests) == asked
    branch = episode.branch(1)
    branch.call("pay", **finish("worth 5"))
    told = graded(branch)
    assert (told["reward"], told["success"]) == (pytest.approx(1.6), False)


def test_one_that_is_cut_short_is_graded_as_it_stands(admin, tutored):
    left, limited = admin.start(tutored), admin.start(tutored)
    left.step(text="worth 5")
    assert left.close()["reward"] is None
    for _ in range(4):
        limited.step(text="worth 5")
    told = [(each["status"], each["reward"]) for each in map(graded, (left, limited))]
    assert told == [("abandoned", pytest.approx(1.1)), ("truncated", pytest.approx(1.2))]


def test_a_judge_that_cannot_be_read_is_a_fault(outsider, tutored):
    episode = outsider.start(tutored)
    episode.call("pay", **finish("garble"))
    told = graded(episode)
    assert (told["status"], told["reward"], told["scores"]) == ("failed", None, [])
    assert (told["fault"]["source"], told["fault"]["traceback"]) == ("verifier", "")
    assert episode.replay()["matches"]


def test_the_rewards_of_ors_calls_add_up_to_the_verifiers(admin, ors, tutored):
    environment = ors.environment(tutored)
    task = environment.list_tasks("train")[0]
    with environment.session(task=task) as session:
        first = session.call_tool("pay", {"reward": "0.25"})
        last = session.call_tool("pay", finish("worth 5"))
        stored = admin.get(f"episodes/{session.sid}")
    assert last.finished and (first.reward, last.reward) == (0.25, pytest.approx(1.6))
    assert last.metadata == {"note": "worth 5", "episode_reward": stored["reward"]}
    with environment.session(task=task) as session, pytest.raises(RuntimeError, match="verifier"):
        session.call_tool("pay", finish("garble"))


def test_trl_gets_the_verdict_on_a_rollout_that_it_stopped(admin, ors, tutored):
    environment = ors.environment(tutored)
    with environment.session(task=environment.list_tasks("train")[0]) as session:
        session.call_tool("pay", {"reward": "0.25"})
        client = SimpleNamespace(session_base_url=admin.hub.url, api_key=admin.token)
        adapter = SimpleNamespace(_session=session, _client=client, rewards=[0.25])
        assert trl.episode_reward([adapter]) == [0.35]


def test_mcp_tells_the_verdict_with_the_last_call_and_with_its_retry(admin, tutored):
    session = ByHand(admin, tutored, index=0).open()
    last = session.call("pay", "last", **finish("worth 10"))
    told = last["result"]["_meta"]["rollyard/episode"]
    assert (told["status"], told["reward"]) == ("finished", pytest.approx(2.6))
    assert session.call("pay", "last", **finish("worth 10")) == last
    broken = ByHand(admin, tutored, index=0).open().call("pay", **finish("garble"))
    assert broken["error"]["data"]["fault"]["source"] == "verifier"


def test_the_client_waits_for_an_episode_and_for_a_group(admin, tutored, adjourned):
    with Client(admin.hub.url, admin.token) as client:
        group = client.start_group(tutored, split="train", index=0, size=2)
        for episode, worth in zip(group.episodes, (0, 10), strict=True):
            episode.call("pay", finish(f"hold, worth {worth}"))
        early = group.read(wait=0)
        assert (early.status, early.advantages) == ("grading", [None, None])
        assert episode.done and episode.graded(wait=0) is None
        adjourned.clear()
        assert (episode.graded(), episode.status) == (pytest.approx(2.6), "finished")
        assert group.read().advantages == pytest.approx([-1, 1], abs=1e-5)


def test_the_client_scores_no_episode_that_it_lost_while_a_judge_was_out(admin, tutored, adjourned):
    with Client(admin.hub.url, admin.token) as client:
        group = client.start_group(tutored, split="train", index=0, size=2)
        lost, stopped = group.episodes
        for episode in group.episodes:
            episode.call("pay", finish("hold, worth 10") | {"finished": False})
        admin.http.post(f"/api/v1/episodes/{lost.id}/close").raise_for_status()
        with pytest.raises(HubError, match="it is grading"):
            lost.call("pay", finish("worth 10"))
        stopped.close()
        adjourned.clear()
        rewards = group.read().rewards
        assert rewards == [lost.graded(), stopped.graded()]
        assert rewards[0] is None and rewards[1] > 0


def test_a_ranked_table_is_played_in_groups_only(admin, tutor, tmp_path):
    manifest = 'name = "ranked"\n[verifier]\nkind = "pairwise"\nmodel = "tutor"'
    (tmp_path / "rollyard.toml").write_text(manifest)
    (tmp_path / "tasks.csv").write_text("question\nWrite a poem.\n")
    ranked = admin.publish(tmp_path)
    task = {"environment": ranked, "split": "train", "index": 0}
    assert admin.http.post("/api/v1/episodes", json=task).json()["code"] == "needs_group"
    future = task | {"size": 2, "config": {"rubric_version": 1}}
    assert "at version 0" in admin.http.post("/api/v1/groups", json=future).json()["detail"]

    path, (short, long, dead) = start_group(admin, ranked, 3)
    last = ByHand(admin, ranked, episode=short.id).open().call("submit", answer="Roses.")
    assert last["result"]["_meta"]["rollyard/episode"]["status"] == "grading"
    long.step(text="Roses are red.")
    assert (admin.get(path)["status"], admin.get(path)["rewards"]) == ("running", [None] * 3)
    admin.http.post(f"{dead.path}/close", json={"error": "The worker died."})
    assert done(admin, path)["rewards"] == [0, 1, None]


def test_score_group_stands_beside_the_rewards_and_waits_for_no_dead_member(admin, gallery):
    path, (low, high, dead) = start_group(admin, gallery, 3, variant="chat")
    assert low.step(text="0.25")["episode_reward"] == 0
    high.step(text="-2")
    assert (admin.get(path)["status"], admin.get(path)["group_scores"]) == ("running", None)
    admin.http.post(f"{dead.path}/close", json={"error": "The worker died."})
    group = done(admin, path)
    assert (group["rewards"], group["group_scores"]) == ([0, 0, None], [0.25, -2, None])
    assert [each["verifier"] for each in graded(low)["scores"]] == ["environment", "score_group"]


def test_a_score_group_that_raises_takes_no_reward_away(admin, gallery):
    path, (right, silent) = start_group(admin, gallery, 2, variant="chat")
    right.step(text="yes")
    assert silent.close()["status"] == "grading"
    group = done(admin, path)
    assert (group["rewards"], group["group_scores"]) == ([1, 0], None)
    assert group["group_scores_fault"]["source"] == "verifier"


@pytest.mark.parametrize(("said", "rewards"), [("3", [1.5, 3]), ("three", [None, None])])
def test_score_group_gives_the_rewards_where_no_step_did(admin, gallery, said, rewards):
    path, members = start_group(admin, gallery, 2, variant="chat")
    for member, text in zip(members, ("1.5", said), strict=True):
        member.step(text=text, tool="look")
        member.close()
    assert done(admin, path)["rewards"] == rewards
