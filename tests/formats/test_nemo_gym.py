import json
import shutil

import pytest

from sandboxes.runner.formats.frameworks.nemo_gym import NemoGym
from tests import programs
from tests.formats.conformance import PACKAGES, Conformance, play, python_of, run_peer, text_of
from tests.scripted import refusal

LARDER = PACKAGES / "larder"
BLACKJACK = """
name = "nemo-blackjack"
format = "nemo-gym"
entry = "blackjack"
dependencies = ["nemo-gym==0.7.0"]
"""
JUDGED = 'arguments.settings.judge = { type = "responses_api_models", name = "critic" }\n'


@pytest.fixture(scope="module", autouse=True)
def python():
    programs.require("python3.13")


def take(item):
    return ("take", {"item": item})


def with_manifest(folder, text):
    shutil.copytree(LARDER, folder, dirs_exist_ok=True)
    (folder / "rollyard.toml").write_text(text)
    return folder


class TestNemoGym(Conformance):
    format, package, peer = "nemo-gym", LARDER, "on_nemo_gym.py"
    peer_variables = NemoGym.variables
    prompt, secret = "Fetch the dearest spice.", "saffron"
    right, wrong = [take("saffron"), "Here."], [take("caviar"), take("saffron"), "Here."]
    crash, rewards = ["Crash."], (1, 0.5)

    def test_each_row_has_its_own_prompt_and_tools(self, admin, environment):
        first, second = (admin.start(environment, index=index).opening for index in (0, 1))
        assert [each["role"] for each in first["messages"]] == ["system", "user"]
        assert text_of(second["messages"]) == "Fetch nothing."
        assert "take" in json.dumps(first["tools"]) and "take" not in json.dumps(second["tools"])

    def test_only_a_rows_tools_are_reached_and_never_the_verifier(self, admin, environment):
        _, replies = play(admin, environment, [("peek", {}), ("verify", {}), ("take", {})])
        errors = [reply["messages"][0]["error"] for reply in replies]
        assert errors == ["not_found", "not_found", "input_validation"]

    def test_it_is_verified_at_its_agents_limit_and_when_cut_short(self, admin, environment):
        limited = play(admin, environment, [take("saffron"), *[take("caviar")] * 3])[0].read()
        assert (limited["status"], limited["reward"]) == ("finished", 0.25)
        assert play(admin, environment, [take("saffron")])[0].close()["reward"] == 1

    @pytest.mark.parametrize(
        ("actions", "source"),
        [
            pytest.param([take("saffron"), ("leave", {}), "Here."], "environment", id="cookie"),
            pytest.param([take("ladder")], "environment", id="a tool's exception"),
            pytest.param(["Phone."], "verifier", id="a service that is down"),
            pytest.param(["Mask."], "verifier", id="mask_sample"),
        ],
    )
    def test_its_failures_are_faults(self, outsider, environment, actions, source):
        ended = play(outsider, environment, actions)[0].read()
        assert (ended["reward"], ended["fault"]["source"]) == (None, source)
        assert self.secret not in json.dumps(ended["fault"])

    def test_it_branches(self, admin, environment):
        branch = play(admin, environment, [take("saffron"), take("rice")])[0].branch(1)
        assert branch.step(text="Here.")["reward"] == 1
        assert branch.replay()["unseeded"] is None

    @pytest.mark.parametrize(
        ("entry", "arguments", "reason"),
        [
            ("simpleqa", {}, "models = { genrm_model ="),
            ("aviary", {}, "played by aviary_agent"),
            ("mqca", {}, "the nearest is 'mcqa'"),
            ("nvarc", {}, "`arguments.config` must be one of"),
            ("mcqa", {"data": "rows.jsonl"}, "arguments.data must be a table"),
            ("app.py", {"data": {"train": "data/shelf.json"}}, "Line 1 of shelf.json: A row needs"),
        ],
    )
    def test_what_it_cannot_host_is_refused(self, admin, environment, entry, arguments, reason):
        given = [self.format, entry, arguments]
        assert reason in run_peer(python_of(admin, environment), "refusal.py", given, self.package)


def test_a_judge_is_one_of_the_hubs_models(admin, scripted, tmp_path):
    model = scripted.register(admin).partition("/")[2]
    manifest = f'name = "judged-larder"\n{JUDGED}harness.models.critic = "{model}"'
    environment = admin.publish(with_manifest(tmp_path, manifest))
    scripted.script = lambda body: "0.75"
    episode = play(admin, environment, ["Here."])[0]
    assert episode.read()["reward"] == 0.75
    assert "Rate this: Here." in json.dumps(scripted.requests[-1]["messages"])
    scripted.script = lambda body: refusal(401)
    assert episode.replay()["matches"]
    assert play(admin, environment, ["Here."])[0].read()["fault"]["source"] == "model"


def test_a_manifest_alone_hosts_a_server_of_the_library(admin, tmp_path):
    (tmp_path / "rollyard.toml").write_text(BLACKJACK)
    environment = admin.publish(tmp_path)
    episode = admin.start(environment, "example", seed=1)
    assert "Your hand" in text_of(episode.opening["messages"])
    while (reply := episode.step(text="<action>hit</action>"))["status"] == "running":
        assert "Your hand" in text_of(reply["messages"])
    assert episode.read()["reward"] == -1
