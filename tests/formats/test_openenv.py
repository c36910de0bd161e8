import json
import shutil

import pytest

from sandboxes.runner.formats.frameworks.openenv import OpenEnv
from tests.formats.conformance import PACKAGES, Conformance, play, python_of, run_peer, text_of

DIAL = PACKAGES / "dial_env"
TUNED = """
name = "tuned-dial"
[arguments]
reset = { top = 5 }
variants = { small = {}, large = { top = 700 } }
variables = { DIAL = "wheel" }
show = ["metadata.maker"]
mistakes = ["Jammed"]
can_stop = true
"""


def turn(to):
    return ("step", {"to": to})


class TestActions(Conformance):
    format, package, peer = "openenv", DIAL, "on_openenv.py"
    peer_variables = OpenEnv.variables
    prompt, secret = "The dial goes up to 99.", "combination"
    right, wrong, crash = [turn(10), turn(49)], [turn(10), turn(0)], [turn(900)]

    def test_a_task_is_one_problem_whatever_the_episodes_seed(self, admin, environment):
        def reward(**start):
            return play(admin, environment, [turn(49)], **start)[0].close()["reward"]

        assert [reward(seed=1), reward(seed=2), reward(index=1), reward(split="test")] == [
            1,
            1,
            0,
            0,
        ]

    def test_steps_show_neither_metadata_nor_answers(self, admin, environment):
        _, replies = play(admin, environment, self.right)
        assert [text_of(reply["messages"]) for reply in replies] == ["Higher.", "Open."]
        assert self.secret not in json.dumps(replies)

    def test_a_call_after_the_end_is_not_run(self, admin, environment):
        episode = admin.start(environment)
        episode.step(calls=[{"tool": "step", "input": {"to": 49}}] * 2)
        assert episode.read()["reward"] == 1

    def test_bad_actions_and_text_are_mistakes_and_the_session_lives(self, admin, environment):
        bad = [turn(-1), turn("far"), ("step", {"to": 49, "metadata": {}}), "I give up."]
        episode, replies = play(admin, environment, [*bad, turn(49)])
        errors = [reply["messages"][0].get("error") for reply in replies]
        assert errors == [*["input_validation"] * 3, "no_call", None]
        assert "the dial starts at 0" in text_of(replies[0]["messages"])
        assert episode.read()["reward"] == 1

    @pytest.mark.parametrize(
        ("to", "source", "kind"),
        [
            pytest.param(901, "verifier", "bad_reward", id="NaN"),
            pytest.param(902, "verifier", "bad_reward", id="a judge with no score"),
            pytest.param(903, "environment", "exception", id="an invalid observation"),
            pytest.param(904, "environment", "exception", id="an exception"),
        ],
    )
    def test_its_failures_are_faults(self, admin, environment, to, source, kind):
        ended = play(admin, environment, [turn(to)])[0].read()
        assert (ended["reward"], ended["fault"]["source"], ended["fault"]["kind"]) == (
            None,
            source,
            kind,
        )

    def test_an_argument_that_reset_would_drop_is_refused(self, admin, environment):
        given = [self.format, "server.app:app", {"reset": {"tpo": 5}}]
        reason = run_peer(python_of(admin, environment), "refusal.py", given, self.package)
        assert "would be given 'tpo', and it takes seed, top" in reason

    def test_it_branches(self, admin, environment):
        branch = play(admin, environment, self.wrong)[0].branch(1)
        assert branch.call("step", to=49)["reward"] == 1
        assert branch.replay()["unseeded"] is None

    def test_its_own_background_work_is_noticed(self, admin, environment):
        episode = play(admin, environment, [turn(905), turn(0)])[0]
        assert episode.replay()["unseeded"] == "a background task"


class TestTools(Conformance):
    format, package, peer = "openenv", PACKAGES / "ledger_env", "on_openenv.py"
    peer_variables = OpenEnv.variables
    prompt, secret, blamed = "Add up both pages.", "8317", "environment"
    right = [("read", {"page": 1}), ("report", {"total": 8317})]
    wrong, crash = [("report", {"total": 1})], [("report", {"total": 0})]

    def test_it_has_its_own_splits_and_no_others(self, admin, environment):
        assert admin.start(environment, "test").say("read", page=0) == "30"
        assert admin.start(environment, index=1).say("read", page=0) == "1"
        wanted = {"environment": environment, "split": "train", "index": 2}
        assert admin.http.post("/api/v1/episodes", json=wanted).is_client_error

    def test_a_tools_refusals_are_observations(self, admin, environment):
        episode = admin.start(environment)
        assert "no such page" in episode.say("read", page=9)
        assert "valid integer" in episode.say("read", page="first")
        assert "people" in episode.say("share")
        assert episode.say("share", people=2) == "4"
        assert "ZeroDivisionError" in episode.call("share", people=0)["fault"]["detail"]

    def test_text_ends_it_as_it_stands(self, admin, environment):
        ended = play(admin, environment, [self.right[0], "That will do."])[0].read()
        assert (ended["status"], ended["reward"]) == ("finished", 0)
        assert play(admin, environment, self.right[:1])[0].close()["reward"] == 0

    def test_it_branches(self, admin, environment):
        branch = play(admin, environment, self.right)[0].branch(1)
        assert branch.call("report", total=8317)["reward"] == 1
        assert branch.replay()["unseeded"] is None


def test_arguments_configure_it(admin, tmp_path):
    shutil.copytree(DIAL, tmp_path, dirs_exist_ok=True)
    (tmp_path / "rollyard.toml").write_text(TUNED)
    environment = admin.publish(tmp_path)
    for variant, top in {"small": 5, "large": 700}.items():
        episode, replies = play(admin, environment, [turn(904), "Enough."], variant=variant)
        shown = json.loads(text_of(episode.opening["messages"]))
        assert shown == {"says": f"The wheel goes up to {top}.", "maker": "Acme"}
        assert text_of(replies[0]["messages"]) == "It sticks there."
        assert [reply["status"] for reply in replies] == ["running", "finished"]
