"""An evaluation of a release that a model judges."""

import shutil

import pytest

from tests.evaluations import sums
from tests.evaluations.sums import Evaluation
from tests.hubs import FIXTURES
from tests.judges.bench import Judge
from tests.scripted import ScriptedModel, refusal

MANIFEST = """
[verifier]
kind = "rubric"
model = "evaluations-judge"
rubrics = [{text = "sure"}]
"""


@pytest.mark.slow
def test_it_waits_for_pinned_rubrics_warns_of_kin_and_outlasts_the_judge(admin, scripted, tmp_path):
    (sums.write(tmp_path) / "rollyard.toml").write_text(MANIFEST)
    scripted.script = lambda body: "sure " * sums.task(body)
    model = scripted.register(admin, family="llama")
    with ScriptedModel(lambda body: refusal(503)) as judge:
        judge.register(admin, "evaluations-judge", family="llama", retries=0)
        environment = admin.publish(tmp_path, "--name", "evaluated-essays")
        evaluation = Evaluation(admin, environment, model, limit=3)
        assert "same family" in evaluation.started["warnings"][0]
        assert evaluation.started["benchmark"]["definition"]["scorer"]["rubric_version"] == 0
        stopped = evaluation.ended()
        assert (stopped["status"], stopped["summary"]["score"]) == ("incomplete", None)
        assert "judge" in stopped["error"]

        judge.script = Judge()
        ran = admin.cli("eval", "--resume", evaluation.id)
    assert ran.returncode == 0, ran.stderr
    assert "same family" in ran.stderr
    assert "Score: 0.5 " in ran.stdout
    assert [each["reward"] for each in evaluation.episodes()] == [0, 0.5, 1]
    assert "same family" in admin.http.get(f"/evaluations/{evaluation.id}/").text


@pytest.mark.slow
def test_a_judges_wrong_key_stops_it_with_no_second_try(admin, scripted, tmp_path):
    (sums.write(tmp_path) / "rollyard.toml").write_text(MANIFEST.replace("evaluations", "locked"))
    model = scripted.register(admin)
    with ScriptedModel(lambda body: refusal(401)) as judge:
        judge.register(admin, "locked-judge")
        environment = admin.publish(tmp_path, "--name", "unjudged-essays")
        stopped = Evaluation(admin, environment, model, limit=2).ended()
    assert (stopped["status"], stopped["retried"]) == ("incomplete", 0)
    assert "locked-judge answered 401" in stopped["error"]


@pytest.mark.slow
def test_the_wrong_key_of_an_environments_model_stops_it_too(admin, scripted, tmp_path):
    folder = shutil.copytree(FIXTURES / "parlour", tmp_path / "locked-parlour")
    (folder / "rollyard.toml").write_text('[harness.models]\n"gpt-5-mini" = "locked-guest"\n')
    model = scripted.register(admin)
    with ScriptedModel(lambda body: refusal(401)) as guest:
        guest.register(admin, "locked-guest")
        environment = admin.publish(folder, "--name", "locked-parlour")
        stopped = Evaluation(admin, environment, model).ended()
    assert (stopped["status"], stopped["retried"]) == ("incomplete", 0)
    assert "locked-guest gave no answer" in stopped["error"]
    assert stopped["summary"]["score"] is None
