import dataclasses
import json
import shutil

import pytest

from sandboxes.runner.faults import VerifierFault
from sandboxes.runner.formats.frameworks.envscaler import checking
from tests.formats.conformance import PACKAGES, Conformance, play, text_of

LIBRARY = PACKAGES / "library"
FILES = LIBRARY / "metadata.json", LIBRARY / "scenarios.json"


def lend(days):
    return "lend", {"book_id": "B1", "days": days}


class TestEnvScaler(Conformance):
    format, package, peer = "envscaler", LIBRARY, "on_envscaler.py"
    prompt, secret = "Lend Émile", "vault-7"
    right, wrong, crash = [lend(7), "Task Completed"], ["I cannot."], [lend(0), "Done."]
    rewards = (1, 0.3333)

    def test_each_environment_with_tasks_is_a_variant(self, admin, environment):
        episode, _ = play(admin, environment, [("finish", {}), "Done."], variant="env_2_rl")
        assert (episode.read()["reward"], episode.read()["success"]) == (1, True)
        wanted = {"environment": environment, "split": "train", "index": 0, "variant": "env_3_sft"}
        assert admin.http.post("/api/v1/episodes", json=wanted).is_client_error

    def test_only_listed_tools_run_and_bad_arguments_are_the_agents(self, admin, environment):
        mistakes = [("forgive_all", {}), ("lend", {"book": 1}), ("find_book", {"title": 1})]
        episode, replies = play(admin, environment, [lend(7), *mistakes, "Done."])
        errors = [reply["messages"][0]["error"] for reply in replies[1:-1]]
        assert errors == ["not_found", "input_validation", "input_validation"]
        assert episode.read()["reward"] == 1

    def test_a_tool_that_raises_is_a_fault(self, admin, environment):
        ended = play(admin, environment, [("burn", {})])[0].read()
        assert (ended["reward"], ended["fault"]["source"]) == (None, "environment")

    def test_the_clock_moves_a_second_a_call_and_branches(self, admin, environment):
        episode, replies = play(admin, environment, [lend(7), ("lend", {"book_id": "B1"})])
        first, second = (text_of(reply["messages"]) for reply in replies)
        assert "'at': 1767258001.0" in first
        assert "'at': 1767258002.0" in second
        branch = episode.branch(1)
        assert branch.say("lend", book_id="B1") == second
        episode.close(), branch.close()

    def test_an_episode_that_is_cut_short_is_graded_as_it_stands(self, admin, environment):
        episode, _ = play(admin, environment, [lend(3)], config={"max_steps": 1})
        assert (episode.read()["status"], episode.read()["reward"]) == ("truncated", 0.6667)

    def test_a_players_own_checkers_are_never_run(self, environment, ors):
        own = {"task": "?", "init_config": "{}", "checklist_with_func": []}
        hosted = ors.environment(environment)
        task = dataclasses.replace(hosted.get_task("train", 0), task_spec=own)
        with (
            pytest.raises(Exception, match="only the tasks that it lists"),
            hosted.session(task) as session,
        ):
            session.get_prompt()


def checker(body):
    return f"import math\ndef check_func(state):\n    {body}"


@pytest.mark.parametrize(
    "body",
    [
        "return state['loans']['B1']",
        "return state['loans'].get('B1').get('days') == 7",
        "return state['loans'].get('B1') and True",
        "return next(iter(state['loans'])) == 'B1'",
        "return max(state['loans']) == 'B1'",
        "for key in state['loans']: pass\n    return key == 'B1'",
    ],
)
def test_a_checker_that_misses_a_record_says_no(body):
    assert checking.flaw(checker(body)) is None
    assert checking.passes(checker(body), {}, {"loans": {}}) is False


@pytest.mark.parametrize(
    "source",
    [
        checker("raise KeyError('on purpose')"),
        checker("import absent_module"),
        checker("return math.absent(1)"),
        checker("return 1 / 0"),
        checker("return 'yes'"),
        checker("raise SystemExit"),
        "def check_func(before, after): return True",
    ],
)
def test_a_checker_that_is_broken_is_a_fault(source):
    with pytest.raises(VerifierFault):
        checking.passes(source, {}, {})


@pytest.mark.parametrize(
    ("source", "flaw"),
    [
        ("def check_func(state) return", "is not valid Python"),
        ("def check(state): return True", "defines no check_func"),
        (checker("return [re.match('a', key) for key in state]"), "uses 're'"),
    ],
)
def test_a_checker_that_can_never_run_is_known_by_its_text(source, flaw):
    assert flaw in checking.flaw(source)


def test_half_of_the_pair_is_refused(admin, tmp_path):
    shutil.copy(FILES[0], tmp_path)
    assert "No file holds its tasks" in admin.try_publish(tmp_path)["error"]


def imported(user, *arguments):
    ran = user.cli("import", *arguments, "--json")
    outcome = json.loads(ran.stdout)
    assert ran.returncode == (outcome["status"] == "failed"), ran.stderr
    return outcome


def test_import_publishes_each_environment_and_goes_on_past_a_bad_one(admin, outsider, tmp_path):
    records, tasks = (json.loads(path.read_bytes()) for path in FILES)
    records = {"bad": records["env_2_rl"] | {"env_class_code": "class Counter:"}} | records
    tasks += [tasks[-1] | {"env_id": "bad"}, tasks[-1] | {"env_id": "orphan"}]
    (source := tmp_path / "a").write_text(json.dumps(records), "utf-16")
    (task_file := tmp_path / "b").write_text(json.dumps(tasks), "utf-8-sig")
    options = "--prefix", "admin/es-", "--version", "2.0", "--private"

    outcome = imported(admin, source, task_file, *options)
    bad, library, counter, orphan = outcome["environments"]
    assert (outcome["status"], outcome["skipped"]) == ("failed", ["env_3_sft"])
    assert "The class of bad cannot be loaded" in bad["error"]
    assert "not among the environments" in orphan["error"]
    assert (counter["environment"], counter["version"]) == ("admin/es-env-2-rl", "2.0")
    assert library["left_out"] == [
        "Left out env_1_rl-task_2: its checker 1 uses 're', which it does not define."
    ]
    assert outsider.http.get("/api/v1/environments/admin/es-env-1-rl").status_code == 404
    assert play(admin, library["environment"], [lend(7), "Done."])[0].read()["reward"] == 1

    again = imported(admin, *reversed(FILES), *options, "--only", "env_?_rl")
    assert (again["status"], again["environments"]) == ("ready", [library, counter])


def test_import_says_what_is_wrong_with_its_files(admin, tmp_path):
    (cut := tmp_path / "cut.json").write_bytes(FILES[1].read_bytes()[:99])
    assert "cut.json is not one JSON document" in imported(admin, FILES[0], cut)["error"]
    assert "holds environments" in imported(admin, FILES[1], FILES[1])["error"]
    assert admin.cli("import", *FILES, "--only", "env_9").returncode == 2
