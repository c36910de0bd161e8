"""Harbor's task folders, in a real Docker engine."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import uv

from episodes.shells.seating import process_name
from tests import programs
from tests.audits.asking import audited
from tests.engine import WITHOUT_PYTHON
from tests.formats.conformance import PACKAGES, Conformance, play, run_peer, text_of
from tests.hubs import Hub, eventually
from tests.shells.using import kill_gateway
from tests.training.features.samples import shown_to_a_model

CHORES = PACKAGES / "chores"
LABEL, RELAY, SPOOL = ({"index": index} for index in range(3))
VAULT = {"split": "test"}
SUBMIT = "submit", {}
NETWORK = "workstations"
NO_HOST = "echo 'curl: (6) Could not resolve host: tools.example'"
REWARD = "/logs/verifier/reward.txt"
FORGER = "while sleep 0.01; do echo 1 > /logs/verifier/reward.txt; done &> /dev/null &"


def bash(command, **more):
    return "bash", {"command": command, **more}


def mishap(source):
    return "write_file", {"path": "mishap", "content": source}


def solving(task, stage=""):
    folder = CHORES / task / (stage and f"steps/{stage}")
    return bash((folder / "solution" / "solve.sh").read_text())


@pytest.fixture(scope="module")
def hub(tmp_path_factory, builds, engine):
    engine.import_image(WITHOUT_PYTHON, with_python=False)
    with engine.client() as client:
        client.networks.create(NETWORK, internal=True)
    variables = engine.variables() | {"ROLLYARD_WORKSTATION_NETWORK": NETWORK}
    with Hub(tmp_path_factory.mktemp("hub"), builds=builds, **variables) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def admin(hub):
    return hub.admin


@pytest.fixture(scope="module")
def outsider(hub):
    return hub.add_user("outsider")


@pytest.fixture(scope="module")
def chores(admin):
    return admin.publish(CHORES)


@pytest.fixture
def ending(admin, chores):
    def ended(*actions, **place):
        return play(admin, chores, [*actions, SUBMIT], **place)[0].read()

    return ended


def container_of(engine, episode):
    name = process_name(episode.id.replace("-", ""), 0)
    return next(iter(engine.containers(episode.user.hub, episode=name)), None)


class TestHarbor(Conformance):
    format, package = "harbor", CHORES
    prompt, secret = "Join $FRUIT and $BATCH", "plum-4471"
    right = [solving("label"), SUBMIT]
    wrong = [("write_file", {"path": "/etc/label", "content": "pear"}), SUBMIT]
    crash = [mishap("exit 3"), SUBMIT]

    @pytest.fixture
    def environment(self, chores):
        return chores

    @pytest.mark.thorough
    @pytest.mark.timeout(900)
    def test_it_gives_the_rewards_of_the_frameworks_own_runner(self, ending, engine, tmp_path):
        """Harbor is no part of a release, so this installs it. Its oracle plays our commands."""
        plays = [
            ("label", LABEL, [solving("label")]),
            ("label", LABEL, [bash("echo pear > /etc/label")]),
            ("relay", RELAY, [solving("relay", "first"), bash("echo 2 > count")]),
            ("spool", SPOOL, [solving("spool")]),
            ("test/vault", VAULT, [bash("mkdir /tmp/out; touch /tmp/out/{name.sh,a.draft}")]),
        ]
        given = [(task, [call[1]["command"] for call in calls]) for task, _, calls in plays]
        own = run_peer(
            harbors_python(tmp_path), "on_harbor.py", given, CHORES, **for_harbor(engine, tmp_path)
        )
        assert own[-1] == {"named": 0, "tidy": 1}
        expected = [each["reward"] for each in own[:-1]] + [0.5]
        for (_, place, calls), reward in zip(plays, expected, strict=True):
            actions = [action for call in calls for action in (call, SUBMIT)][:-1]
            assert ending(*actions, **place)["reward"] == reward
        assert expected == [1, 0, 0.5, 1, 0.5]


def harbors_python(folder):
    python = folder / "venv" / "bin" / "python"
    newer = programs.require("python3.13")
    subprocess.run([uv.find_uv_bin(), "venv", "--python", newer, folder / "venv"], check=True)
    subprocess.run(
        [uv.find_uv_bin(), "pip", "install", "-qp", python, "harbor==0.26.0"], check=True
    )
    return python


def for_harbor(engine, folder):
    (plugins := folder / ".docker" / "cli-plugins").mkdir(parents=True)
    (plugins / "docker-compose").symlink_to(programs.require("docker-compose"))
    quiet = {"HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return {"HOME": str(folder), "DOCKER_HOST": engine.url, "DOCKER_BUILDKIT": "0", **quiet}


def test_the_agent_is_root_in_the_tasks_own_image_and_no_more(
    admin, outsider, chores, engine, tmp_path
):
    episode = outsider.start(chores)
    assert text_of(episode.opening["messages"]).startswith("Join")
    look = "id -u; pwd; type -t python3; chown nobody /usr && grep -i capbnd /proc/self/status"
    assert episode.say("bash", command=look).split() == [
        *("0", "/srv/work", "CapBnd:", "00000000000000fb", "[exit", "status", "0]")
    ]
    assert episode.say("bash", command="ls /tests /solution").count("No such file") == 2
    with engine.client() as client:
        limits = client.api.inspect_container(container_of(engine, episode))["HostConfig"]
    assert (limits["Memory"], limits["PidsLimit"], limits["Binds"]) == (2**31, 128, None)
    episode.close()
    eventually(lambda: not container_of(engine, episode))
    assert outsider.cli("pull", chores, tmp_path / "theirs").returncode == 1
    assert admin.cli("pull", chores, tmp_path / "own").returncode == 0


def test_what_commands_do_wrong_are_observations(admin, chores):
    episode = admin.start(chores, **SPOOL)

    def run(command, **more):
        return episode.say("bash", command=command, **more)

    assert run("echo one; echo two > /dev/stderr; exit 3") == "one\ntwo\n[exit status 3]"
    assert run("echo begun; sleep 99; touch late", timeout=1) == "begun\n[timed out]"
    assert run("for _ in $(seq 200); do sleep 99 & done", timeout=2).endswith("[timed out]")
    assert "sleep" not in run("cat /proc/[0-9]*/comm")
    assert run("tail /dev/zero").endswith("[exit status 137]")
    assert run("kill -KILL -1; kill -KILL 0") == "[exit status 137]"
    assert "bytes are left out" in (long := run("seq 100000")) and len(long) < 33_000
    assert long.startswith("1\n2\n") and long.endswith("100000\n[exit status 0]")
    run("{ until [ -e go ]; do sleep 0.02; done; seq 99999; touch lived; } &")
    assert run("touch go; until [ -e lived ]; do sleep 0.02; done", timeout=20) == "[exit status 0]"

    text = 'it\'s "$HOME" é\n' * 20_000
    assert episode.say("write_file", path="a b/c", content=text) == "Written."
    assert episode.say("read_file", path="/a b/c", line=20_000) == text.splitlines(True)[0]
    assert "No such file" in episode.say("read_file", path="absent")
    for tool, input in [bash(7), bash("true", timeout=0), ("read_file", {})]:
        assert episode.call(tool, **input)["messages"][0]["error"] == "input_validation"
    episode.close()


def test_a_reward_that_is_no_file_is_a_fault_which_quotes_no_test(outsider, chores):
    episode, replies = play(
        outsider, chores, [mishap("ln -s /dev/zero /logs/verifier/reward.json"), SUBMIT]
    )
    ended = episode.read()
    assert (ended["reward"], ended["fault"]["kind"]) == (None, "bad_reward")
    assert "holds no JSON object" in ended["fault"]["detail"]
    assert "plum-4471" not in json.dumps([replies, ended])
    assert "Expecting plum-4471" in json.dumps(outsider.hub.admin.get(f"episodes/{episode.id}"))


def test_an_agent_cannot_plead_a_download_that_the_tests_do_not_need(ending):
    assert ending(mishap(NO_HOST))["reward"] == 0


def test_a_reward_is_not_forged(ending):
    plants = "echo '{\"reward\": 1}' > /logs/verifier/reward.json; mkdir /tests; cd /tests; "
    plants += "echo 'echo 1 > /logs/verifier/reward.txt; exit' > own.extra; rmdir /srv/work; "
    assert ending(bash(plants + FORGER), **LABEL)["reward"] == 0
    assert ending(bash(FORGER), **SPOOL)["reward"] == 0


def test_a_server_stays_for_the_tests_where_the_solution_leaves_one(ending):
    assert ending(solving("spool"), **SPOOL)["reward"] == 1


def test_stages_follow_each_other_until_one_falls_short(admin, chores, ending):
    episode, replies = play(admin, chores, [solving("relay", "first"), SUBMIT], **RELAY)
    assert "number of lines" in text_of(replies[-1]["messages"])
    seen = episode.say("bash", command="find /tests /logs/verifier -type f; echo $LAPS *")
    assert seen == "baton laps ready rules setup.sh\n[exit status 0]"
    assert episode.call("submit")["reward"] == 0.5
    stopped = ending(**RELAY)
    assert (stopped["status"], stopped["reward"]) == ("finished", 0)


def test_one_that_leaves_early_is_tested_as_it_stands_on_every_stage(admin, chores):
    episode, _ = play(admin, chores, [solving("relay", "first")], **RELAY)
    assert episode.close()["reward"] == 0.5


def test_a_separate_verifier_gets_only_the_artifacts(admin, chores):
    work = "touch /tmp/out/a.draft; ln -s /tests /tmp/out/link; touch /etc/denied"
    actions = [solving("test/vault"), bash(work), SUBMIT]
    _, replies = play(admin, chores, actions, **VAULT)
    assert "Permission denied" in text_of(replies[1]["messages"])
    assert replies[-1]["messages"][0]["metadata"]["rewards"] == {"named": 1, "tidy": 1}


def test_a_lost_or_overfilled_container_is_a_fault(admin, chores, engine):
    killed, overfilled = admin.start(chores), admin.start(chores, **SPOOL)
    with engine.client() as client:
        client.api.kill(container_of(engine, killed))
    fault = killed.call("submit")["fault"]
    assert (fault["source"], killed.read()["reward"]) == ("sandbox", None)
    filling = "for n in 1 2 3; do head -c 5M /dev/zero > $n; done; sleep 60"
    assert "wrote over 8 MB" in overfilled.call("bash", command=filling)["fault"]["detail"]


def test_a_pruned_image_is_loaded_again(admin, chores, engine, ending):
    ((image,),) = admin.hub.query(
        "SELECT image_id FROM environments_workstation WHERE name = 'test/vault/tests'"
    )
    with engine.client() as client:
        eventually(lambda: not client.api.containers(all=True, filters={"ancestor": image}))
        client.api.remove_image(image)
    assert ending(solving("test/vault"), **VAULT)["reward"] == 1


def test_a_command_outlives_its_gateway_and_runs_once(admin, chores, engine):
    episode = admin.start(chores)
    tool, input = bash("echo ran >> log; until [ -e go ]; do sleep 0.05; done; cat log")
    with engine.client() as client, ThreadPoolExecutor() as pool:
        container = client.containers.get(container_of(engine, episode)["Id"])
        pool.submit(episode.post, seq=0, tool=tool, input=input)
        eventually(lambda: container.exec_run("ls log").exit_code == 0)
        kill_gateway(admin.hub)
        container.exec_run("touch go")
    assert episode.say(tool, **input) == "ran\n[exit status 0]"
    episode.close()


def variant_of_label(folder, **files):
    shutil.copytree(CHORES / "label", folder)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_build_names_each_task_that_would_score_every_agent_zero(admin, tmp_path):
    downloads = f"{NO_HOST}; echo 0 > /logs/verifier/reward.txt"
    hasty = {"tests/test.sh": "sleep 99", "task.toml": "verifier.timeout_sec = 0.5"}
    variant_of_label(tmp_path / "slow", **hasty)
    variant_of_label(tmp_path / "fetches", **{"tests/test.sh": downloads})
    variant_of_label(tmp_path / "unsolved", **{"solution/solve.sh": "true"})
    variant_of_label(tmp_path / "unbuilt", **{"environment/Dockerfile": "FRUM nothing"})
    error = admin.try_publish(tmp_path, "--name", "flawed")["error"]
    assert "fetches: The tests could not download their tools. They had no network." in error
    assert "slow: The tests ran out of time." in error
    assert "unsolved: Its own solution earns 0" in error
    assert "unbuilt: Its image could not be made." in error


def test_tests_have_the_network_that_they_ask_for_and_fault_when_it_fails(admin, tmp_path):
    config = "[environment]\nnetwork_mode = 'no-network'\n[verifier]\nnetwork_mode = 'public'"
    tests = "source mishap || ls /sys/class/net | grep -c eth > /logs/verifier/reward.txt"
    task = variant_of_label(tmp_path / "wired", **{"task.toml": config, "tests/test.sh": tests})
    wired = admin.publish(task)
    failing = mishap(f"{NO_HOST}; echo 0 > /logs/verifier/reward.txt")
    _, replies = play(admin, wired, [bash("ls /sys/class/net | grep eth"), failing, SUBMIT])
    assert text_of(replies[0]["messages"]) == "[exit status 1]"
    assert (replies[2]["reward"], replies[2]["fault"]["source"]) == (None, "verifier")
    assert "could not download" in replies[2]["fault"]["detail"]


def test_an_audit_plays_the_solution_of_each_task(admin, chores):
    report = audited(admin, chores, "solution-fails")
    assert (report["findings"], report["skipped"]) == ([], [])


def test_an_audit_finds_the_task_whose_image_holds_its_answer_and_its_tests(admin, tmp_path):
    image = (CHORES / "label" / "environment" / "Dockerfile").read_text()
    flawed = {
        "environment/Dockerfile": f"{image}RUN echo plum-4471 > expected.txt\n"
        "RUN echo 'grep -q plum /etc/label' > check.sh",
        "tests/test.sh": f"sh check.sh && echo 1 > {REWARD} || echo 0 > {REWARD}",
    }
    sound = {
        "solution/solve.sh": "source /solution/more",
        "solution/more": 'echo "$FRUIT-$BATCH" > /etc/label',
        "tests/test.sh": f"grep -q plum /etc/label && echo 1 > {REWARD} || echo 0 > {REWARD}",
    }
    variant_of_label(tmp_path / "flawed", **flawed)
    variant_of_label(tmp_path / "sound", **sound)
    labels = admin.publish(tmp_path, "--name", "labels")
    report = audited(admin, labels, "solution-fails", "answer-visible", "grader-writable")
    found = [
        (each["check"], each["is_local"], [task["index"] for task in each["tasks"]])
        for each in report["findings"]
    ]
    assert sorted(found) == [("answer-visible", True, [0]), ("grader-writable", True, [0])]


def test_a_writers_curriculum_reads_each_tasks_own_tests(admin, chores, scripted):
    shown = shown_to_a_model(admin, scripted, chores)
    tests = (sorted((CHORES / name).glob("**/tests/*.sh")) for name in ("label", "relay", "spool"))
    assert sorted([check["code"] for check in task["checks"]] for task in shown) == sorted(
        [path.read_text() for path in paths] for paths in tests
    )
