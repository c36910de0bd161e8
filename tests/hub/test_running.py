"""`rollyard up`: starting, stopping, restarting and running out of room."""

import signal
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import httpx
import pytest

from sandboxes import cgroups
from tests.hubs import FIXTURES, Episode, Hub, alive, eventually, free_port
from tests.packages import server, write, zipped
from tests.shells.using import kill_gateway
from tests.wire import Session, events

pytestmark = pytest.mark.slow

BENCH = "admin/workbench"
STRAGGLER = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)"


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, builds):
    """A hub with one environment, for each test to start with its own settings."""
    folder = tmp_path_factory.mktemp("restarts") / ("deeper-than-a-socket-path-" * 4)
    folder.mkdir()
    with Hub(folder, builds=builds) as hub:
        hub.admin.publish(FIXTURES / "workbench")
    return hub


@pytest.fixture
def start(stopped):
    usual = stopped.environ

    def start(**variables):
        stopped.environ = usual | variables
        return stopped.start()

    yield start
    stopped.stop()
    # Or the next test's hub would rebuild them.
    stopped.query("UPDATE episodes_episode SET status = 'abandoned' WHERE status = 'running'")
    stopped.environ = usual


def test_the_first_start_prints_an_address_and_a_login(hub):
    greeting = hub.log.read_text()
    assert hub.url in greeting
    assert f"admin / {hub.admin.password}" in greeting
    assert (hub.data / "admin-token").stat().st_mode & 0o777 == 0o600


def test_a_second_hub_is_refused_the_folder_and_the_port(hub, tmp_path):
    for data, port, named in [(hub.data, free_port(), "already"), (tmp_path, hub.port, "--port")]:
        result = hub.run("up", "--data", data, "--port", port)
        assert (result.returncode, named in result.stderr) == (1, True)


def test_a_control_group_that_limits_nothing_stops_the_start(hub, tmp_path):
    options = "--data", tmp_path / "data", "--port", free_port()
    result = hub.run("up", *options, ROLLYARD_CGROUP=str(tmp_path))
    assert (result.returncode, "cannot limit memory" in result.stderr) == (1, True)


def test_a_hub_on_loopback_answers_pages_only_under_its_own_name(hub):
    for accept in ("text/html", "application/json"):
        assert httpx.get(hub.url, headers={"Host": "a.test", "Accept": accept}).status_code == 400


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_hub_and_no_episode_is_graded_for_it(isolation, start, number):
    hub = start()
    episode, plain = hub.admin.start(BENCH), hub.admin.start(BENCH)
    plain.call("count")
    episode.call("pay", reward="1")
    episode.call("python", source=STRAGGLER)
    Session(hub.admin, BENCH).create().call_and_hang_up("python", source="while True: pass")
    slow = {"server.py": server(top="import time; time.sleep(600)"), "requirements.txt": "ors-sdk"}
    fields = {"data": {"name": f"slow-{number}"}, "files": {"file": zipped(slow)}}
    job = hub.admin.http.post("/api/v1/releases", **fields).json()["job"]
    eventually(lambda: hub.admin.get(f"jobs/{job}")["stage"].startswith("Loading"), 120)
    processes = hub.processes()

    hub.process.send_signal(number)
    assert hub.process.wait(60) == (-9 if number == signal.SIGKILL else 0)
    assert "Traceback" not in hub.log.read_text()
    eventually(lambda: not alive(processes), 30 if number == signal.SIGKILL else 0)

    start()
    assert plain.say("count") == "2"
    eventually(lambda: episode.read()["status"] == "failed")
    stored = episode.read()
    assert (stored["reward"], stored["steps"], stored["fault"]["source"]) == (None, 2, "sandbox")
    assert "It uses another process" in stored["fault"]["detail"]
    assert hub.admin.http.post(f"/api/v1/jobs/{job}/cancel").json()["status"] == "cancelled"


def test_episodes_go_on_through_the_death_of_the_gateway_and_the_workers(start):
    hub = start()
    hub.admin.http.put(f"/api/v1/environments/{BENCH}/secrets/KEY", json={"value": "swordfish"})
    episode, session = hub.admin.start(BENCH), Session(hub.admin, BENCH).create()
    episode.call("pay", reward="0.25")
    assert session.get("prompt").json()[0]["text"] == "Task 0, prompt 1."
    varied = events(hub.admin.http.post("/create_session", json={"env": {"A": "b"}}).text)[0][1]
    token = session.call_and_hang_up("count", seconds=1)
    with ThreadPoolExecutor() as pool:
        cut_off = pool.submit(episode.post, seq=1, tool="count", input={"seconds": 1})
        assert hub.admin.start(BENCH).say("count", seconds=0.2) == "1"
        hub.service("sandboxes").kill()
        kill_gateway(hub)
    assert isinstance(cut_off.exception(), httpx.TransportError)

    # Each ran while no gateway could store it, and neither runs again.
    assert episode.say("count", seconds=1) == session.say("count", task_id=token) == "1"
    assert episode.say("count") == session.say("count") == "2"
    assert session.get("prompt").json()[0]["text"] == "Task 0, prompt 1."
    assert episode.say("python", source="result = self.secrets['KEY']") == '"[secret KEY]"'
    assert episode.call("pay", reward="0.5", finished=True)["episode_reward"] == 0.75
    assert session.post("create", split="train", index=1).status_code == 400
    forgotten = Session(hub.admin, BENCH, varied).post("create", split="train", index=0)
    assert forgotten.status_code == 404


def test_episodes_whose_processes_went_with_the_gateway_are_rebuilt_or_fail(isolation, start):
    hub = start()
    plain, session = hub.admin.start(BENCH), Session(hub.admin, BENCH).create()
    keyed = hub.admin.start(BENCH, secrets={"KEY": "open sesame"})
    assert plain.say("count") == session.say("count") == "1"
    token = session.call_and_hang_up("count", seconds=2)
    processes = [plain.process(), keyed.process(), hub.process_of(session.sid)]
    hub.service("gateway").suspend()
    for process in processes:
        process.kill()
    kill_gateway(hub)

    assert plain.say("count") == session.say("count", task_id=token, seconds=0) == "2"
    assert session.say("count", task_id=token) == "2"
    assert (plain.read()["rebuilds"], session.read()["steps"]) == (1, 2)
    eventually(lambda: keyed.read()["status"] == "failed")
    assert "secrets (KEY), which the hub never stores" in keyed.read()["fault"]["detail"]


def test_a_step_of_many_calls_keeps_its_time_limit_through_a_restart(start):
    hub = start()
    episode = hub.admin.start(BENCH, config={"step_timeout": 2})
    calls = [{"tool": "count", "input": {"seconds": 1}}] * 9
    with ThreadPoolExecutor() as pool:
        pool.submit(episode.post, seq=0, calls=calls)
        assert hub.admin.start(BENCH).say("count", seconds=0.5) == "1"
        kill_gateway(hub)
    assert episode.step(calls=calls)["messages"][-1]["blocks"][0]["text"] == "9"
    assert episode.read()["rebuilds"] == 0


def test_an_outage_of_the_database_turns_no_failure_into_a_score(isolation, start):
    hub = start()
    lost, hanging = hub.admin.start(BENCH), hub.admin.start(BENCH, config={"step_timeout": 2})
    lost.call("pay", reward="1")
    hub.query("ALTER TABLE episodes_opening RENAME TO away")
    hanging.call("count", seconds=60)
    eventually(lambda: "Waiting for the database" in hub.log.read_text())
    hub.query("ALTER TABLE away RENAME TO episodes_opening")
    eventually(lambda: hanging.read()["fault_recurrence"] == "recurs")

    hub.query("ALTER TABLE episodes_step RENAME TO away")
    lost.process().kill()
    eventually(lambda: "An episode is waiting" in hub.log.read_text())
    hub.query("ALTER TABLE away RENAME TO episodes_step")
    assert lost.call("pay", reward="1", finished=True)["episode_reward"] == 2
    assert lost.read()["rebuilds"] == 1


def test_a_new_gateway_spares_the_control_group_that_a_build_is_about_to_join(start, settings):
    hub = start()
    settings.DATA_DIR, settings.CGROUP = hub.data.resolve(), "auto"
    builds, episodes = cgroups.Group.create(64), cgroups.Group.create(64, cgroups.of_episodes())
    if builds is None:
        pytest.skip("This machine lets the hub make no control groups.")
    kill_gateway(hub)
    assert (builds.path.exists(), episodes.path.exists()) == (True, False)


def test_a_half_rebuilt_process_is_never_taken_for_the_episode(isolation, start):
    hub = start()
    episode = hub.admin.start(BENCH)
    assert [episode.say("count", seconds=1.5) for _ in range(2)] == ["1", "2"]
    lost = episode.process()
    lost.kill()
    eventually(lambda: hub.process_of(episode.id) not in (None, lost, hub.service("gateway")))
    kill_gateway(hub)
    assert episode.say("count") == "3"


def test_an_episode_whose_client_did_not_outlast_an_outage_is_not_graded(start):
    hub = start()
    gone, back = (hub.admin.start(BENCH, config={"idle_timeout": 5}) for _ in range(2))
    kill_gateway(hub)
    back.call("count")
    eventually(lambda: "running" not in (gone.read()["status"], back.read()["status"]))
    assert (gone.read()["reward"], gone.read()["fault"]["source"]) == (None, "hub")
    assert (back.read()["status"], back.read()["reward"]) == ("abandoned", 0)


def test_an_ors_client_that_only_leaves_after_an_outage_is_not_graded(start):
    hub = start()
    gave_up, played_on = (Session(hub.admin, BENCH).create() for _ in range(2))
    gave_up.call("pay", reward="0.5")
    kill_gateway(hub)
    gave_up.post("ping").raise_for_status()
    played_on.call("pay", reward="0.5")
    for session in (gave_up, played_on):
        session.post("delete").raise_for_status()
    assert (gave_up.read()["reward"], gave_up.read()["fault"]["source"]) == (None, "hub")
    assert (played_on.read()["status"], played_on.read()["reward"]) == ("abandoned", 0.5)


def test_a_start_that_was_refused_in_an_outage_and_stored_after_it_is_not_graded(start):
    hub = start()
    wanted = {"environment": BENCH, "split": "train", "index": 0, "config": {"idle_timeout": 1}}
    hub.query("ALTER TABLE episodes_opening RENAME TO away")
    try:
        refusal = hub.admin.http.post("/api/v1/episodes", json=wanted)
    finally:
        hub.query("ALTER TABLE away RENAME TO episodes_opening")
    assert (refusal.status_code, refusal.json()["code"]) == (503, "cannot_store")
    newest = "SELECT status, fault_source, reward FROM episodes_episode ORDER BY created_at DESC"
    eventually(
        lambda: "storing again" in hub.log.read_text() and hub.query(newest)[0][0] != "running"
    )
    assert hub.query(newest)[0] == ("failed", "hub", None)


def test_an_ors_call_is_resumed_once_the_database_is_back(start):
    hub = start()
    session = Session(hub.admin, BENCH).create()
    kill_gateway(hub)
    token = "a" * 32  # Of a call that the last gateway took, and never ran.
    session.post("ping").raise_for_status()
    session.get("prompt").raise_for_status()
    hub.query("ALTER TABLE episodes_step RENAME TO away")
    try:
        cut_off = session.post("call", name="count", input={}, task_id=token)
    finally:
        hub.query("ALTER TABLE away RENAME TO episodes_step")
    assert [name for name, _ in events(cut_off.text)] == ["task_id"]
    assert session.say("count", task_id=token) == session.say("count", task_id=token) == "1"


def test_the_next_gateway_examines_a_fault_that_the_last_one_had_not(isolation, start):
    hub = start()
    finisher, hanging = hub.admin.start(BENCH), hub.admin.start(BENCH, config={"step_timeout": 2})
    finisher.call("pay", finished=True)
    assert hanging.call("count", seconds=60)["status"] == "failed"
    kill_gateway(hub)
    eventually(lambda: hanging.read()["fault"]["provoked"])


def test_a_start_survives_the_death_of_the_worker_that_warms_its_template(start, tmp_path):
    hub = start()
    name = hub.admin.publish(write(tmp_path / "drowsy", top="import time; time.sleep(1.5)"))
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(hub.admin.start, name)
        eventually(lambda: hub.query("SELECT 1 FROM sandboxes_template WHERE pid IS NOT NULL"))
        hub.service("sandboxes").kill()
    assert starting.result().say("go") == "1"


def test_idle_episodes_expire_and_then_idle_templates_stop(start):
    hub = start(ROLLYARD_EPISODE_IDLE_SECONDS="1.5", ROLLYARD_TEMPLATE_IDLE_SECONDS="1")
    pinged, idle = Session(hub.admin, BENCH).create(), hub.admin.start(BENCH)
    idle.call("pay", reward="0.5")
    eventually(lambda: pinged.post("ping").is_success and idle.read()["status"] == "abandoned")
    assert idle.read()["reward"] == 0.5
    assert pinged.say("count", seconds=2.5) == "1"  # A busy episode is not idle.
    eventually(lambda: pinged.read()["status"] == "abandoned")
    eventually(lambda: len(hub.processes()) == 4)
    assert hub.admin.start(BENCH).say("count") == "1"


def test_a_full_hub_says_when_to_come_back(start):
    hub = start(ROLLYARD_LIVE_EPISODES="2", ROLLYARD_QUOTA_LIVE_EPISODES="10")
    episodes = [hub.admin.start(BENCH) for _ in range(2)]
    session = Session(hub.admin, BENCH)
    refusal = session.post("create", split="train", index=0)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    wanted = {"environment": BENCH, "split": "train", "index": 0}
    episodes[0].close()
    refusal = hub.admin.http.post("/api/v1/groups", json=wanted | {"size": 2})
    assert (refusal.json()["code"], refusal.headers["Retry-After"]) == ("hub_full", "1")
    assert hub.admin.http.post("/api/v1/groups", json=wanted | {"size": 3}).status_code == 422
    eventually(lambda: session.post("create", split="train", index=0).is_success)


def test_a_step_that_is_refused_by_the_database_is_not_acknowledged(start):
    hub = start()
    episode = hub.admin.start(BENCH)
    hub.query("CREATE UNIQUE INDEX picky ON episodes_step (episode_id) WHERE reward = 0.125")
    try:
        episode.call("pay", reward="0.125")
        response = episode.post(seq=1, tool="pay", input={"reward": "0.125", "finished": True})
    finally:
        hub.query("DROP INDEX picky")
    assert (response.status_code, response.json()["code"]) == (503, "not_stored")
    stored = episode.read()
    assert (stored["reward"], stored["steps"], stored["fault"]["source"]) == (None, 1, "hub")


def test_two_gateways_on_sqlite_share_the_room_and_each_other_s_episodes(start):
    hub = start(ROLLYARD_GATEWAYS="2", ROLLYARD_LIVE_EPISODES="4")
    eventually(lambda: len(hub.query("SELECT 1 FROM nodes_gateway WHERE seen_at IS NOT NULL")) == 2)
    wanted = {"environment": BENCH, "split": "train", "index": 0}
    for _ in range(4):
        eventually(lambda: hub.admin.http.post("/api/v1/episodes", json=wanted).is_success)
    live = hub.query("SELECT id, gateway FROM episodes_episode WHERE status = 'running'")
    assert sorted(gateway[-1] for _, gateway in live) == list("0011")
    kill_gateway(hub)
    for id, _ in live:
        episode = Episode(hub.admin, {"id": str(UUID(str(id)))})
        assert (episode.say("count"), episode.read()["rebuilds"]) == ("1", 0)


def test_memory_is_limited_without_control_groups_too(isolation, start):
    hub = start(ROLLYARD_CGROUP="off", ROLLYARD_EPISODE_MEMORY_MB="128")
    reply = hub.admin.start(BENCH).call("python", source="hoard = b'x' * 200 * 2**20")
    assert "ran out of memory" in reply["fault"]["detail"]


def test_with_no_bubblewrap_the_hub_says_so_and_stays_on_loopback(tmp_path):
    with Hub(tmp_path, PATH=str(tmp_path)) as hub:
        assert "bwrap is not installed" in hub.log.read_text()
        assert "No isolation" in hub.log.read_text()
        assert "isolat" in httpx.get(hub.url).text
        hub.admin.publish(FIXTURES / "workbench")
        crashing, sound = hub.admin.start(BENCH), hub.admin.start(BENCH)
        assert crashing.call("python", source="import os; os._exit(1)")["status"] == "failed"
        assert sound.call("python", source=STRAGGLER)["status"] == "running"
        killed = hub.admin.start(BENCH).call("python", source="import os; os.kill(os.getpid(), 9)")
        assert "may have had outside effects" in killed["fault"]["detail"]
        processes = hub.processes()
    assert not alive(processes)
    exposed = hub.run("up", "--data", hub.data, "--host", "0.0.0.0", "--port", hub.port)
    assert (exposed.returncode, "only on loopback" in exposed.stderr) == (1, True)
