"""Any gateway serves any episode, and a new one goes where there is room."""

import asyncio
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from ors.client import ORS

from tests import mcp_clients
from tests.cluster.clusters import BENCH
from tests.hubs import Episode, eventually, free_port
from tests.wire import Session, events

pytestmark = pytest.mark.services

TASK = {"environment": BENCH, "split": "train", "index": 0}


def rush(work, times):
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(lambda _: work(), range(times)))


def fill(cluster):
    ids = [cluster.a.admin.start(BENCH, id=str(uuid.uuid4())).id for _ in range(60)]

    def is_full():
        reply = cluster.a.admin.http.post("/api/v1/episodes", json=TASK)
        ids.extend([reply.json()["id"]] if reply.is_success else [])
        return len(ids) >= 80

    eventually(is_full)
    return ids


def hear_of_load(cluster, load):
    eventually(lambda: cluster.query("SELECT sum(load) FROM nodes_gateway") == [(load,)])
    cluster.hear()


def test_a_node_that_never_saw_a_release_plays_it_for_every_gateway(cluster):
    assert not (cluster.b.data / "builds").exists()
    episode = cluster.start_on("b", lambda: cluster.admin.start(BENCH))
    assert cluster.b.process_of(episode.id)
    assert [episode.say("count") for _ in range(8)] == list("12345678")
    assert episode.replay()["matches"]
    assert episode.branch(3).say("count") == "4"
    assert episode.call("pay", reward="1", finished=True)["episode_reward"] == 1
    assert {episode.post(seq=0, tool="count").json()["seq"] for _ in range(4)} == {0}


def test_the_real_ors_and_mcp_clients_play_through_round_robin(cluster):
    with ORS(cluster.nginx.url, cluster.admin.token) as client:
        environment = client.environment(BENCH)
        for index in (0, 1, 0):
            with environment.session(split="train", index=index) as session:
                assert session.get_prompt()[0].text == f"Task {index}, prompt 1."
                said = [session.call_tool("count", {}).blocks[0].text for _ in range(5)]
                assert said == list("12345")

    @mcp_clients.in_a_loop
    async def play():
        for query in ({}, {"eager": "true"}, {"episode": str(uuid.uuid4())}):
            async with mcp_clients.connect(cluster.admin, BENCH, index=0, **query) as session:
                results = await asyncio.gather(*(session.call_tool("count", {}) for _ in range(5)))
                assert sorted(mcp_clients.said(result)[0] for result in results) == list("12345")

    play()


def test_what_an_ors_session_keeps_in_memory_is_found_from_any_gateway(cluster):
    for _ in range(3):
        sid = events(cluster.admin.http.post("/create_session", json={"env": {"A": "b"}}).text)[0][
            1
        ]
        session = Session(cluster.admin, BENCH, sid).create()
        assert session.say("python", source="import os; result = len(os.environ['A'])") == "1"
        token = session.call_and_hang_up("count", seconds=0.5)
        assert [session.say("count", task_id=token) for _ in range(3)] == ["1"] * 3
        session.call("pay", finished=True)
        assert {session.call("count")["reason"] for _ in range(3)} == {"episode_finished"}


def test_a_task_made_by_one_gateway_is_recognised_by_the_others(cluster):
    endless = f"/{BENCH}/endless"
    wanted = {"split": "train", "index": 7}
    task = (
        cluster.a.admin.http.post(f"{endless}/task", json=wanted).raise_for_status().json()["task"]
    )
    session = Session(cluster.b.admin, BENCH)
    made = cluster.start_on("b", lambda: session.post("create", env_name="endless", task_spec=task))
    assert (made.status_code, session.read()["index"], session.read()["custom"]) == (200, 7, False)


def test_a_start_and_a_step_that_race_their_retries_across_gateways_run_once(cluster):
    for path, more in (("episodes", {}), ("groups", {"size": 3})):
        wanted = TASK | more | {"id": str(uuid.uuid4())}
        replies = rush(lambda: cluster.admin.http.post(f"/api/v1/{path}", json=wanted), 8)  # noqa: B023
        assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {
            (201, wanted["id"])
        }
    assert cluster.query("SELECT count(*) FROM episodes_episode WHERE status = 'running'") == [(4,)]
    episode = Episode(cluster.admin, replies[0].json()["episodes"][1])
    steps = rush(lambda: episode.post(seq=0, tool="count", input={"seconds": 0.3}).json(), 8)
    assert {step["messages"][0]["blocks"][0]["text"] for step in steps} == {"1"}


def test_nobody_reaches_another_player_s_episode_through_a_second_gateway(cluster):
    stranger = cluster.behind_nginx(cluster.a.add_user("stranger"))
    theirs = Episode(stranger, cluster.admin.start(BENCH).opening)
    assert {theirs.post(seq=0, tool="count").status_code for _ in range(6)} == {404}


def test_one_node_s_callers_fill_every_gateway_before_they_are_refused(cluster):
    ids = fill(cluster)
    assert Counter(map(cluster.holder, ids)) == {"a/0": 20, "a/1": 20, "b/0": 40}
    wanted = TASK | {"id": str(uuid.uuid4())}
    refusal = cluster.admin.http.post("/api/v1/episodes", json=wanted)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    cluster.admin.http.post(f"/api/v1/episodes/{ids[0]}/close").raise_for_status()
    eventually(lambda: cluster.admin.http.post("/api/v1/episodes", json=wanted).is_success)
    assert cluster.holder(wanted["id"]) == cluster.holder(ids[0])


def test_a_refused_start_takes_the_last_seat_though_another_node_has_it(cluster):
    leaving = next(id for id in fill(cluster) if cluster.holder(id) == "a/0")
    hear_of_load(cluster, 80)
    wanted = TASK | {"id": str(uuid.uuid4())}
    assert cluster.b.admin.http.post("/api/v1/episodes", json=wanted).status_code == 429
    cluster.admin.http.post(f"/api/v1/episodes/{leaving}/close").raise_for_status()
    hear_of_load(cluster, 79)
    assert cluster.b.admin.http.post("/api/v1/episodes", json=wanted).status_code == 201
    assert cluster.holder(wanted["id"]) == "a/0"


def test_a_release_in_demand_is_warmed_where_it_has_not_been_played(cluster):
    group = {"environment": "admin/chain", "split": "train", "index": 0, "size": 10}
    warm = "SELECT node_id FROM nodes_gateway WHERE warm @> '\"admin/chain\"'"
    assert not cluster.query(warm)
    cluster.admin.http.post("/api/v1/groups", json=group).raise_for_status()
    eventually(lambda: len(cluster.query(warm)) == 3, 90)


def test_a_quota_holds_across_gateways_in_a_rush(cluster):
    player = cluster.behind_nginx(cluster.a.add_user("limited"))
    cluster.operate("user", "quota", "limited", "--live-episodes", "5")
    replies = rush(lambda: player.http.post("/api/v1/episodes", json=TASK), 24)
    assert Counter(reply.status_code for reply in replies) == {201: 5, 429: 19}
    live = [Episode(player, reply.json()) for reply in replies if reply.is_success]
    for _ in range(6):
        live.pop(0).close()
        live.append(player.start(BENCH))
    for episode in live:
        episode.close()


def test_a_draining_node_keeps_its_episodes_and_takes_no_more(cluster):
    episode = cluster.start_on("b", lambda: cluster.admin.start(BENCH))
    assert cluster.operate("node", "drain", "b")["state"] == "draining"
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cluster.operate, "node", "drain", "b", "--wait")
        cluster.hear()
        started = [cluster.b.admin.start(BENCH).id for _ in range(5)]
        started += [Session(cluster.b.admin, BENCH).create().sid for _ in range(5)]
        assert {cluster.holder(id)[0] for id in started} == {"a"}
        assert (episode.say("count"), waiting.done()) == ("1", False)
        episode.close()
    assert waiting.result()["state"] == "drained"

    told = cluster.a.run("node", "drain", "a", "--data", cluster.a.data)
    assert (told.stdout.startswith("a is draining."), "none can start" in told.stderr) == (
        True,
        True,
    )
    cluster.hear()
    assert cluster.admin.http.post("/api/v1/episodes", json=TASK).status_code == 429
    assert cluster.operate("node", "resume", "b")["state"] == "serving"
    states = {node["name"]: node["state"] for node in cluster.operate("node", "list")["nodes"]}
    assert states == {"a": "draining", "b": "serving"}


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"ROLLYARD_NODE_NAME": "b"}, "running already"),
        ({"ROLLYARD_NODE_NAME": "c", "ROLLYARD_SECRET_KEY": "another"}, "secret key"),
        ({"ROLLYARD_NODE_NAME": "c", "AWS_LOCATION": "elsewhere"}, "AWS_LOCATION is 'elsewhere'"),
        ({"REDIS_URL": ""}, "Set REDIS_URL"),
        ({"DATABASE_URL": "postgresql://hub:hunter2@127.0.0.1:9/hub"}, "database cannot be used"),
    ],
)
def test_a_node_that_does_not_fit_the_hub_is_told_why(cluster, tmp_path, variables, reason):
    done = cluster.b.run("node", "--data", tmp_path, "--port", free_port(), **variables)
    assert (done.returncode, reason in done.stderr, "hunter2" in done.stderr) == (1, True, False)
