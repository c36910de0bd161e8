"""The two generations cannot share a virtual environment, so each has a build and a class."""

import shutil
import uuid
from types import SimpleNamespace

import pytest
from packaging.specifiers import SpecifierSet

from sandboxes.runner.formats.frameworks.base import Unfit
from sandboxes.runner.formats.frameworks.verifiers import Verifiers
from tests.formats.conformance import PACKAGES, Conformance, play, take, text_of
from tests.scripted import ScriptedModel, refusal


@pytest.mark.timeout(900)  # The first test waits for an install of 500 MB.
class Parked(Conformance):
    format, peer, secret = "verifiers", "on_verifiers.py", "4711"
    rewards = (0.875, 0)
    twists: list[str]
    ending: list[str]  # The right answer, with no call before it.

    @pytest.fixture(scope="class")
    @classmethod
    def judge(cls):
        with ScriptedModel() as model:
            yield model

    @pytest.fixture(scope="class")
    @classmethod
    def environment(cls, admin, judge, tmp_path_factory):
        folder = shutil.copytree(cls.package, tmp_path_factory.mktemp("up") / cls.package.name)
        name = judge.register(admin)
        models = f"[harness]\nmodels = {{ taster = '{name}', guest = '{name}' }}"
        (folder / "rollyard.toml").write_text(models)
        outcome = admin.try_publish(folder)
        assert outcome["status"] == "ready", outcome["error"]
        assert "afresh" not in outcome["log"]
        return outcome["environment"]

    def twisted(self, admin, environment, twist, actions):
        return play(admin, environment, actions, index=self.twists.index(twist))

    def failure(self, admin, environment, twist, actions):
        ended = self.twisted(admin, environment, twist, actions)[0].read()
        assert (ended["status"], ended["reward"]) == ("failed", None)
        return ended["fault"]

    def test_it_opens_with_the_system_prompt_and_the_tools(self, admin, environment):
        episode = admin.start(environment)
        assert [each["role"] for each in episode.opening["messages"]] == ["system", "user"]
        assert [each["name"] for each in episode.opening["tools"]] == [
            self.right[0][0],
            "send_text",
        ]
        assert episode.close()["reward"] == 0

    def test_each_call_of_a_turn_is_answered_under_its_own_id(self, admin, environment):
        tool, given = self.right[0]
        calls = [{"tool": tool, "input": given, "id": "a"}, {"tool": tool, "input": {}, "id": "b"}]
        episode = admin.start(environment)
        good, bad = episode.step(calls=calls)["messages"]
        assert (good["call_id"], bad["call_id"]) == ("a", "b")
        assert text_of([good]).isdigit()
        assert next(iter(given)) in text_of([bad])
        assert episode.close()["status"] == "abandoned"

    def test_an_episode_that_is_cut_short_keeps_its_penalty(self, admin, environment):
        assert play(admin, environment, self.right[:1])[0].close()["reward"] == -0.125
        limited, _ = play(admin, environment, self.right[:1], config={"max_steps": 1})
        assert (limited.read()["status"], limited.read()["reward"]) == ("truncated", -0.125)

    def test_a_branch_goes_its_own_way(self, admin, environment):
        episode, _ = play(admin, environment, self.right)
        assert episode.replay()["unseeded"] is None
        branch = episode.branch(1)
        for action in self.wrong:
            take(branch, action)
        assert branch.read()["reward"] == -0.125

    def test_a_reward_that_is_no_number_is_a_fault(self, admin, environment):
        fault = self.failure(admin, environment, "nan", self.ending)
        assert (fault["source"], fault["kind"]) == ("verifier", "bad_reward")

    def test_its_judge_is_the_owners_model_whichever_vendor_it_names(
        self, admin, environment, judge
    ):
        judge.script = lambda body: "yes"
        episode, _ = self.twisted(admin, environment, "judged", self.ending)
        assert episode.read()["reward"] == 1
        assert judge.requests[-1]["messages"] == [{"role": "user", "content": self.ending[-1]}]

        judge.script = lambda body: refusal(401)
        assert self.failure(admin, environment, "judged", self.ending)["source"] == "model"

    def published_with(self, admin, folder, arguments):
        shutil.copytree(self.package, folder, dirs_exist_ok=True)
        (folder / "rollyard.toml").write_text(f"[arguments]\n{arguments}")
        return admin.try_publish(folder, "--name", f"varied-{uuid.uuid4().hex[:8]}")

    def refused(self, admin, folder, arguments):
        outcome = self.published_with(admin, folder, arguments)
        assert outcome["status"] == "failed"
        return outcome["error"]


class TestV0(Parked):
    package, prompt = PACKAGES / "pantry", "How many jars are there?"
    twists = ["plain", "picture", "judged", "nan", "online", "outage", "forgetful"]
    ending = ["Total: 4711"]
    right = [("count", {"shelf": "top"}), *ending]
    wrong = ["Total: 4000"]
    crash = ["Total: 1/0"]

    def test_its_two_datasets_are_splits_and_its_metrics_end_the_episode(self, admin, environment):
        _, replies = play(admin, environment, self.right, split="test")
        metadata = replies[-1]["messages"][0]["metadata"]
        assert metadata["stop_condition"] == "no_tools_called"
        assert metadata["metrics"].items() >= {"total": 1, "effort": 1, "num_turns": 2}.items()

    def test_its_prompts_are_browsed_as_text(self, admin, environment):
        assert f"user: {self.prompt}" in admin.http.get(f"/envs/{environment}/tasks/").text

    def test_what_it_says_after_the_answers_follows_them(self, admin, environment):
        episode, (reply,) = self.twisted(admin, environment, "picture", self.right[:1])
        answer, more = reply["messages"]
        assert (answer["role"], text_of([answer]), more["role"]) == ("tool", "4000", "user")
        assert more["blocks"][1].items() >= {"data": "aGk=", "mimeType": "image/png"}.items()
        assert take(episode, self.ending[0])["reward"] == 0.875

    def test_a_grader_that_hides_its_want_of_a_network_is_a_fault(self, admin, environment):
        fault = self.failure(admin, environment, "online", self.ending)
        assert (fault["source"], "grader.invalid" in fault["detail"]) == ("verifier", True)

    def test_an_error_that_verifiers_would_score_is_a_fault(self, admin, environment):
        fault = self.failure(admin, environment, "outage", self.right[:1])
        assert fault["source"] == "environment"
        assert "The pantry is locked." in fault["traceback"]

    def test_mathematics_that_runs_out_of_time_is_a_fault(self, admin, environment):
        fault = self.failure(admin, environment, "plain", [r"\boxed{9^{9^{9^{9}}}}"])
        assert (fault["source"], fault["kind"]) == ("verifier", "timeout")

    def test_a_task_that_differs_at_each_load_is_played_as_listed(self, admin, tmp_path):
        # A release of its own, since real chance at its load shows in every replay.
        environment = self.published_with(admin, tmp_path, "twists = ['drifting']")["environment"]
        (listed,) = admin.get(f"environments/{environment}/tasks")["results"]
        episode, replies = play(admin, environment, self.ending)
        assert listed["task"]["prompt"][-1]["content"] == text_of(episode.opening["messages"][-1:])
        assert replies[-1]["episode_reward"] == 1

    def test_history_that_is_rewritten_in_play_is_a_fault(self, admin, environment):
        fault = self.failure(admin, environment, "forgetful", self.right[:1])
        assert "rewrites its history" in fault["detail"]

    def test_history_that_a_trial_finds_rewritten_is_refused(self, admin, tmp_path):
        assert "rewrites its history" in self.refused(admin, tmp_path, "twists = ['forgetful']")

    def test_a_reward_that_needs_a_group_is_refused(self, admin, tmp_path):
        assert "shortest scores a group" in self.refused(admin, tmp_path, "grouped = true")


class TestV1(Parked):
    package, prompt = PACKAGES / "cellar", "How many bottles are there?"
    twists = ["plain", "judged", "nan", "scripted", "slow", "guest"]
    ending = ["Total: 1", "Total: 4711"]
    right = [("racks_count", {"rack": "left"}), *ending]
    wrong = ["Total: 4711", "Total: 1"]
    crash = ["Total: 4711", "Total: 1/0"]

    def test_its_user_has_a_turn_and_its_rewards_end_the_episode(self, admin, environment):
        _, replies = play(admin, environment, self.right)
        assert [text_of(each["messages"]) for each in replies[:2]] == ["4700", "Are you sure?"]
        metadata = replies[-1]["messages"][0]["metadata"]
        assert (metadata["rewards"], metadata["metrics"]) == (
            {"total": 1, "effort": 1},
            {"turns": 3},
        )

    def test_a_seat_that_is_not_trained_is_the_owners_model(self, admin, environment, judge):
        judge.script = lambda body: "Count again."
        episode, (reply,) = self.twisted(admin, environment, "guest", self.ending[:1])
        assert text_of(reply["messages"]) == "Count again."
        assert take(episode, "Total: 4716")["reward"] == 1

    def test_an_inline_script_runs_with_nothing_to_install(self, admin, environment):
        assert self.twisted(admin, environment, "scripted", self.ending)[0].read()["reward"] == 0.25

    def test_scoring_that_runs_out_of_time_is_a_fault(self, admin, environment):
        fault = self.failure(admin, environment, "slow", self.ending)
        assert (fault["source"], fault["kind"]) == ("verifier", "timeout")

    def test_two_seats_for_the_model_are_refused(self, admin, tmp_path):
        error = self.refused(admin, tmp_path, "guest_is_trained = true")
        assert "2 seats for the model (keeper, guest)" in error


LOADER = "def load_environment(): ...\n"
TASKSET = '__all__ = ["MyTaskset"]\n'
OLD_LOOP = "async def is_completed(self, messages, state): ...\n"
SCRIPT = '# /// script\n# dependencies = [\n#   "sympy>=1",\n# ]\n# ///\n'


@pytest.mark.parametrize(
    ("asked", "files", "entry", "added"),
    [
        (">=0.1.8", {"my_env.py": LOADER, "other.py": LOADER}, "my_env.py", ["verifiers<0.4"]),
        ("", {"src/named/otherwise.py": LOADER}, "src/named/otherwise.py", ["verifiers<0.4"]),
        (">=0.1.4", {"my_env.py": LOADER + OLD_LOOP}, "my_env.py", ["verifiers<0.1.8"]),
        (">=0.1.9", {"my_env.py": LOADER + OLD_LOOP}, "my_env.py", ["verifiers<0.4"]),
        (">=0.1.9", {"my_env.py": LOADER + "call['function']"}, "my_env.py", ["verifiers<0.1.11"]),
        (
            "",
            {"my_env/__init__.py": TASKSET, "my_env/check.py": SCRIPT, "tools/release.py": SCRIPT},
            "my_env/__init__.py",
            ["verifiers>=0.4,<0.5", "sympy>=1"],
        ),
    ],
)
def test_the_files_tell_which_versions_a_package_is_for(asked, files, entry, added):
    upload = upload_of(asked, files)
    assert Verifiers.recognises(upload)
    plan = Verifiers.plan(upload, "")
    assert (plan.entry, plan.dependencies) == (entry, added)


@pytest.mark.parametrize(
    ("asked", "files", "reason"),
    [
        ("", {"my_env.py": ""}, "No module defines"),
        ("", {"a.py": LOADER, "b.py": LOADER}, "Both a.py and b.py"),
        ("==0.3.0", {"my_env/__init__.py": TASKSET}, "asks for ==0.3.0"),
    ],
)
def test_files_that_do_not_tell_are_refused(asked, files, reason):
    with pytest.raises(Unfit, match=reason):
        Verifiers.plan(upload_of(asked, files), "")


def upload_of(asked, files):
    return SimpleNamespace(
        name="My-Env",
        paths=sorted(files),
        requires={"verifiers": asked},
        text=lambda path: files.get(path, ""),
        allows=lambda name, version: version in SpecifierSet(asked),
    )
