"""A node or a service goes away in mid-run. Nothing acknowledged is lost."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ors.client import ORS

from tests.cluster.clusters import BENCH
from tests.evaluations.sums import Evaluation
from tests.hubs import Episode, eventually
from tests.packages import write, zipped
from tests.recordings import vocabulary
from tests.recordings.recorded import TokenModel
from tests.scripted import calls
from tests.wire import Session

pytestmark = pytest.mark.services


def insist(send):
    """Every refusal on the way has to say that it will pass."""

    def answer():
        reply = send()
        if reply.is_success:
            return reply.json()
        require_retryable(reply)
        return None

    return eventually(answer, 120)


def require_retryable(reply):
    assert reply.status_code == 503, reply.text
    assert int(reply.headers["Retry-After"]) > 0
    assert reply.json()["hint"]


def count(episode):
    reply = insist(lambda: episode.post(seq=episode.seq, tool="count"))
    episode.seq += 1
    return reply["messages"][0]["blocks"][0]["text"]


def start(user, environment):
    return user.http.post(
        "/api/v1/episodes", json={"environment": environment, "split": "train", "index": 0}
    )


def test_the_episodes_of_a_killed_node_go_on_at_the_other_or_fail_with_a_cause(cluster):
    admin = cluster.a.admin
    with ORS(cluster.nginx.url, admin.token) as client, contextlib.ExitStack() as stack:
        plain, unasked, keyed, session = cluster.start_on(
            "b",
            lambda: [
                admin.start(BENCH),
                admin.start(BENCH),
                admin.start(BENCH, secrets={"KEY": "open sesame"}),
                stack.enter_context(client.environment(BENCH).session(split="train", index=0)),
            ],
        )
        cluster.start_on("b", session.get_prompt)
        assert count(plain) == session.call_tool("count", {}).blocks[0].text == "1"
        with cluster.under_load():
            cluster.kill(cluster.b)
            assert session.call_tool("count", {}).blocks[0].text == count(plain) == "2"
    eventually(lambda: unasked.read()["rebuilds"] == 1)
    eventually(lambda: keyed.read()["status"] == "failed")
    assert (keyed.read()["reward"], keyed.read()["fault"]["source"]) == (None, "sandbox")
    assert cluster.operate("node", "list")["nodes"][1]["state"] == "lost"


def test_a_node_that_froze_and_woke_can_add_nothing_to_an_episode_that_moved(cluster):
    episode = cluster.start_on("b", lambda: cluster.a.admin.start(BENCH))
    session = cluster.start_on("b", Session(cluster.a.admin, BENCH).create)
    assert count(episode) == session.say("count") == "1"
    gateway = cluster.b.service("gateway")
    with cluster.under_load() as load:  # So that it freezes in the middle of its writes.
        gateway.suspend()
        try:
            assert [count(episode), count(episode), session.say("count")] == ["2", "3", "2"]
        finally:
            gateway.resume()
        load.go_on()

    there = Episode(cluster.b.admin, episode.opening)
    there.seq = 3
    assert count(there) == "4"
    session.user = cluster.b.admin
    assert session.say("count") == "3"
    assert [step["messages"][0]["blocks"][0]["text"] for step in episode.trajectory()] == list(
        "1234"
    )
    eventually(lambda: not cluster.b.process_of(episode.id))


def test_a_node_that_stops_hands_over_at_once_and_a_killed_gateway_loses_nothing(cluster):
    with cluster.under_load() as load:
        cluster.a.service("gateway").kill()
        load.go_on()
        cluster.b.stop()
        assert cluster.query("SELECT seen_at FROM nodes_gateway WHERE node_id = 'b'") == [(None,)]
        load.go_on()
        cluster.b.start()


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_restart_of_postgresql_ends_no_episode_and_moves_none(cluster, how):
    slow, quiet = (cluster.admin.start(BENCH, config={"idle_timeout": 30}) for _ in range(2))
    with cluster.under_load() as load, ThreadPoolExecutor() as pool:
        quiet.call("count")
        under_way = pool.submit(slow.post, seq=0, tool="count", input={"seconds": 3})
        time.sleep(1.5)
        getattr(cluster.postgres, how)()
        require_retryable(under_way.result())  # By now every node's last word is stale.
        require_retryable(quiet.post(seq=1, tool="count"))
        require_retryable(cluster.admin.http.get("/api/v1/episodes"))
        cluster.postgres.start()
        ran = insist(lambda: slow.post(seq=0, tool="count", input={"seconds": 3}))
        assert (ran["messages"][0]["blocks"][0]["text"], count(quiet)) == ("1", "2")
    ids = [slow.id, quiet.id, *(entry.id for entry in load.ledger.entries)]
    moved = "SELECT id FROM episodes_episode WHERE id = ANY(?::uuid[]) AND epoch + rebuilds > 0"
    assert cluster.query(moved, ids) == []
    cluster.admin.publish(write(cluster.folder / f"after-{how}"))


def test_without_redis_warm_releases_play_on_and_the_rest_waits(cluster):
    cold = cluster.admin.publish(write(cluster.folder / "cold"))
    upload = {"data": {"name": "queued"}, "files": {"file": zipped({"tasks.csv": "q,answer\n1,2"})}}
    with cluster.under_load() as load:
        cluster.redis.kill()
        job = cluster.admin.http.post("/api/v1/releases", **upload).raise_for_status().json()["job"]
        require_retryable(start(cluster.admin, cold))
        load.go_on()
        cluster.redis.start()
        assert insist(lambda: start(cluster.admin, cold))["status"] == "running"
    eventually(lambda: cluster.admin.get(f"jobs/{job}")["status"] == "succeeded", 90)


def test_without_s3_warm_releases_play_on_and_a_node_that_lacks_one_says_so(cluster):
    lacking = cluster.start_on(
        "a", lambda: cluster.admin.publish(write(cluster.folder / "lacking"))
    )
    upload = {"data": {"name": "later"}, "files": {"file": zipped({"tasks.csv": "q,answer\n1,2"})}}
    with cluster.under_load() as load:
        eventually(lambda: len(cluster.query("SELECT 1 FROM nodes_gateway WHERE load > 0")) > 1)
        cluster.s3.kill()
        require_retryable(cluster.admin.http.post("/api/v1/releases", **upload))
        load.go_on()
        cluster.start_on("b", lambda: require_retryable(start(cluster.admin, lacking)))
        cluster.s3.start()
    opened = cluster.start_on("b", lambda: insist(lambda: start(cluster.admin, lacking)))
    assert Episode(cluster.admin, opened).say("go") == "1"
    failed = (
        "SELECT 1 FROM episodes_episode WHERE fault_source = 'hub' AND fault_kind = 'exception'"
    )
    assert cluster.query(failed) == []


def test_an_evaluation_is_shared_between_the_nodes_and_one_may_drain(cluster, scripted):
    async def script(body):
        while not has_drained.is_set():
            await asyncio.sleep(0.02)
        return calls(("pay", {"reward": "1", "finished": True}))

    scripted.script, has_drained = script, threading.Event()
    model = scripted.register(cluster.a.admin, concurrency=4)
    evaluation = Evaluation(cluster.a.admin, BENCH, model, variant="endless", limit=80)
    playing = """SELECT DISTINCT node FROM jobs_job JOIN evaluations_trial ON job_id = jobs_job.id
        WHERE whole = ? ORDER BY node"""
    eventually(lambda: cluster.query(playing, evaluation.id) == [("a",), ("b",)], 90)
    eventually(lambda: scripted.at_once == 4, 90)
    cluster.query("UPDATE nodes_node SET draining = true WHERE name = 'b'")
    cluster.hear()
    has_drained.set()

    ended = evaluation.ended()
    assert (ended["status"], ended["summary"]["score"]) == ("complete", 1)
    assert (len(scripted.requests), scripted.most_at_once) == (80, 4)


def test_both_nodes_record_an_evaluation_within_the_models_limit(cluster, scripted, tmp_path):
    async def script(body):
        at_once.append(at_once[-1] + 1)
        while not both_play.is_set():
            await asyncio.sleep(0.02)
        at_once.append(at_once[-1] - 1)
        paying = '{"name": "pay", "arguments": {"reward": "1", "finished": true}}'
        return f"<tool_call>{paying}</tool_call>"

    at_once, both_play, model = [0], threading.Event(), TokenModel(scripted, script)
    name = model.register(cluster.a.admin, vocabulary.write(tmp_path), concurrency=4)
    evaluation = Evaluation(cluster.a.admin, BENCH, name, variant="endless", limit=48)
    playing = "SELECT DISTINCT job_id FROM evaluations_trial WHERE evaluation_id = ?"
    eventually(lambda: len(cluster.query(playing, evaluation.id)) == 2 and at_once[-1] == 4, 90)
    both_play.set()

    ended = evaluation.ended()
    assert (ended["status"], ended["summary"]["score"]) == ("complete", 1)
    assert (len(model.exchanges), max(at_once)) == (48, 4)
    recorded = """SELECT call_count FROM recordings_recording JOIN evaluations_trial
        USING (episode_id) WHERE evaluation_id = ?"""
    assert cluster.query(recorded, evaluation.id) == [(1,)] * 48
