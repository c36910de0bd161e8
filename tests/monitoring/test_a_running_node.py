"""The metrics and the log of a real node with two gateways."""

import contextlib
import json
import secrets

import httpx
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests import services
from tests.hubs import FIXTURES, Hub, eventually
from tests.promises.surface.metrics import metrics
from tests.wire import Session

pytestmark = [pytest.mark.services, pytest.mark.slow]

TOKEN, PASSWORD = secrets.token_hex(16), secrets.token_hex(8)
BENCH = "admin/unlisted"
ROOM = 6


@pytest.fixture(scope="module")
def database():
    with services.Postgres() as running:
        yield running


@pytest.fixture(scope="module")
def node(tmp_path_factory, builds, database):
    url = database.variables()["DATABASE_URL"].replace("hub@", f"hub:{PASSWORD}@")
    chosen = {"NODE_NAME": "a", "GATEWAYS": "2", "LIVE_EPISODES": str(ROOM)}
    chosen |= {"METRICS_TOKEN": TOKEN, "LOG_FORMAT": "json", "LOG_LEVEL": "info"}
    variables = {f"ROLLYARD_{name}": value for name, value in chosen.items()}
    with Hub(tmp_path_factory.mktemp("a"), builds=builds, DATABASE_URL=url, **variables) as hub:
        hub.admin.publish(FIXTURES / "workbench", "--name", "unlisted", "--private")
        eventually(lambda: scrape(hub).get("node_gateways a") == 2, 120)
        yield hub
    log, hidden = hub.log.read_text(), (TOKEN, PASSWORD, hub.admin.token, hub.admin.password)
    assert lines(hub, message="Stopping.")
    assert not [secret for secret in hidden if secret.strip() in log]


def ask(node, key=TOKEN, **query):
    """On a new connection, which either gateway may take."""
    headers = {"X-API-Key": key}
    return httpx.get(f"{node.url}/metrics", params=query, headers=headers, timeout=120)


def scrape(node, **query):
    """Each value, under its name and the values of its labels in the order of their names."""
    text = ask(node, **query).raise_for_status().text
    assert "unlisted" not in text
    return {
        " ".join([name.removeprefix("rollyard_"), *(labels[key] for key in sorted(labels))]): value
        for family in text_string_to_metric_families(text)
        for name, labels, value, *_ in family.samples
    }


def whole(node, **query):
    """A crowded machine may leave the hub's part out of one scrape."""
    return eventually(lambda: "nodes_wanted" in (found := scrape(node, **query)) and found, 120)


@contextlib.contextmanager
def rising(node, expected):
    before = scrape(node)
    yield

    def risen():
        now = scrape(node)
        return {name: now.get(name, 0) - before.get(name, 0) for name in expected}

    with contextlib.suppress(AssertionError):
        eventually(lambda: risen() == expected)
    assert risen() == expected


def lines(node, **wanted):
    found = [json.loads(line) for line in node.log.read_text().splitlines()]
    return [line for line in found if wanted.items() <= line.items()]


def test_only_the_operator_and_their_scraper_may_scrape(node):
    keys = "", "wrong", node.add_user("guest").token, node.admin.token, TOKEN
    assert [ask(node, key).status_code for key in keys] == [401, 401, 403, 200, 200]
    assert ask(node, only="both").status_code == 422
    own, shared = scrape(node, only="node"), whole(node, only="hub")
    assert own["sandbox_capacity"] == shared["capacity"] == ROOM and not own.keys() & shared.keys()
    assert 0 < own["disk_free_bytes"] < own["disk_size_bytes"]


def test_a_scrape_has_the_metrics_and_labels_that_the_manual_lists(node):
    text = eventually(lambda: "nodes_wanted" in (said := ask(node).text) and said, 120)
    families = {
        family.name + "_total" * (family.type == "counter"): family.samples
        for family in text_string_to_metric_families(text)
    }
    listed = metrics()
    assert families.keys() == listed.keys()
    for name, samples in families.items():
        assert all(sample.labels.keys() - {"le"} == listed[name] for sample in samples), name


def test_each_episode_is_counted_once_and_logged_at_its_start_and_end(node):
    expected = {
        "step_seconds_count": 6,
        "step_seconds_bucket +Inf": 6,
        **{"episodes_started_total rest": 3, "episodes_started_total ors": 1},
        **{"episodes_ended_total finished": 1, "episodes_ended_total abandoned": 1},
        **{"episodes_ended_total failed": 2, "refusals_total wrong_seq": 1},
        "faults_total bad_reset environment": 1,
        "faults_total bad_reward environment": 1,
    }
    with rising(node, expected):
        won, broken = node.admin.start(BENCH), node.admin.start(BENCH)
        stillborn = node.admin.start(BENCH, "broken")
        for _ in range(3):
            won.say("echo", text="Not for the log.")
        assert won.post(seq=9, text="Too soon.").status_code == 409
        won.call("pay", reward="1", finished=True)
        won.close()
        broken.call("pay", reward="nan")
        session = Session(node.admin, BENCH).create()
        session.say("echo", text="Not for the log.")
        session.post("delete").raise_for_status()
    ends = {
        won.id: {"status": "finished", "steps": 4},
        broken.id: {"status": "failed", "fault_source": "environment", "fault_kind": "bad_reward"},
        stillborn.id: {"status": "failed", "steps": 0},
        session.sid: {"status": "abandoned", "steps": 1},
    }
    for id, facts in ends.items():
        start, end = lines(node, episode=id)
        assert (start["message"], end["message"]) == ("Episode started", "Episode ended")
        assert (facts | {"level": "INFO", "node": "a"}).items() <= end.items()
    assert "Not for the log" not in node.log.read_text()
    now = scrape(node)
    assert now["journal_batch_entries_sum"] >= now["journal_commit_seconds_count"] >= 10


def test_every_process_logs_json(node):
    start, end = (line for line in lines(node, process="jobs") if "job" in line)
    assert (start["job"], end["status"]) == (end["job"], "succeeded")
    for process in ("gateway/0", "gateway/1"):
        assert lines(node, process=process, logger="uvicorn.error")
    for process in ("jobs", "sandboxes"):
        assert lines(node, process=process, logger="celery.apps.worker")
    assert lines(node, process="supervisor", logger="hub.announcing")


def test_a_full_node_asks_for_more_and_a_gateways_restart_loses_no_count(node):
    eventually(lambda: whole(node)["node_sandboxes a"] == 0)
    episodes = [node.admin.start(BENCH) for _ in range(ROOM)]
    with rising(node, {"refusals_total hub_full": 1, "step_seconds_count": ROOM}):
        wanted = {"environment": BENCH, "split": "train", "index": 0}
        assert node.admin.http.post("/api/v1/episodes", json=wanted).status_code == 429
        for episode in episodes:
            episode.say("echo", text="Before.")
    eventually(lambda: whole(node)["nodes_wanted"] == 2, 60)
    before = whole(node)
    assert before["live_episodes"] == before["sandboxes"] == before["node_episodes a"] == ROOM
    assert before["forwarded_requests_total"] >= ROOM / 2 and before["node_templates a ready"] > 0

    expected = {"gateway_starts_total": 1, "takeovers_total": ROOM / 2, "step_seconds_count": 0}
    with rising(node, expected):
        gateway = node.service("gateway")
        gateway.kill()
        eventually(lambda: not gateway.is_running())
        assert scrape(node)["step_seconds_count"] == before["step_seconds_count"]
        eventually(lambda: len(lines(node, message="Episode taken over")) == ROOM / 2, 120)
    assert any("Restarting" in line["message"] for line in lines(node, process="supervisor"))
    for episode in episodes:
        episode.close()


def test_a_rebuild_is_counted(node):
    if not node.isolates:
        pytest.skip("Only an isolated episode is rebuilt")
    eventually(lambda: whole(node)["node_sandboxes a"] == 0)
    episode = node.admin.start(BENCH)
    with rising(node, {"rebuilds_total rebuilt": 1, "rebuilds_total failed": 0}):
        episode.process().kill()
        episode.say("echo", text="Again.")
    assert lines(node, episode=episode.id, outcome="rebuilt")
    episode.close()


def test_an_error_on_an_episodes_behalf_carries_its_id(node):
    episode = node.admin.start(BENCH)
    episode.say("echo", text="Stored.")
    node.query("UPDATE episodes_step SET action = '{' WHERE episode_id = ?", episode.id)
    episode.process().kill()
    eventually(lambda: lines(node, episode=episode.id, message="Episode ended"))
    assert "Traceback" in lines(node, episode=episode.id, level="ERROR")[0]["traceback"]
    node.query("DELETE FROM episodes_step WHERE episode_id = ?", episode.id)


def test_without_the_database_a_scrape_gives_the_nodes_own(node, database):
    episode = node.admin.start(BENCH)
    steps = scrape(node)["step_seconds_count"]
    with psycopg.connect(node.environ["DATABASE_URL"]) as blocking:
        blocking.execute("LOCK TABLE episodes_step, jobs_job")
        with pytest.raises(httpx.ReadTimeout):
            body = {"seq": 0, "tool": "echo", "input": {"text": "Held."}}
            node.admin.http.post(f"{episode.path}/steps", json=body, timeout=1)
        eventually(lambda: scrape(node, only="node")["journal_wait_seconds"] > 0.5)
        assert {"nodes_wanted", "disk_free_bytes"} & scrape(node).keys() == {"disk_free_bytes"}
        database.kill()  # A shutdown might free the lock first, and let the step through.
        blocking.close()
    eventually(lambda: scrape(node)["journal_stalled"] == 1, 60)
    now = scrape(node)
    assert (now["service_up database"], now["service_up broker"]) == (0, 1)
    assert now["step_seconds_count"] >= steps and "nodes_wanted" not in now
    assert ask(node, node.admin.token).status_code == 503
    database.start()
    eventually(lambda: whole(node)["nodes serving"] == 1, 60)
    eventually(lambda: scrape(node)["journal_stalled"] == 0)
