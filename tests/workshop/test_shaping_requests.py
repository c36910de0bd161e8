"""Starting a shaping run and publishing its result, with no sandbox."""

import tomllib

import pytest

from accounts.models import Scope
from environments.archives import Archive
from environments.models import Release
from inference.models import Model
from jobs.leases import Lease
from jobs.lifecycle import JobFailed
from tests import distributions, rows
from tests.evaluations import scored
from tests.workshop import shaped
from tests.workshop.shaped import GOOD, MANIFEST, function
from workshop.models import Run
from workshop.shaping import running


@pytest.fixture
def lake(team):
    return shaped.release(team.writer)


@pytest.fixture
def model(team):
    return str(Model.objects.create(owner=team.organisation, name="small", created_by=team.writer))


def post(user, path, scopes=Scope.values, **body):
    client = rows.program(user, scopes)
    return client.post(f"/api/v1/workshop/{path}", body, content_type="application/json")


def publish(team, run, **wanted):
    response = post(team.writer, f"runs/{run.id}/publish", **wanted)
    assert response.status_code == 201, response.json()
    return Release.objects.get(job=response.json()["job"])


def files_of(release):
    with release.archive.open("rb") as file:
        archive = Archive(file, 10**6)
        return {each.path: archive.read(each.path).decode() for each in archive.members}


@pytest.mark.parametrize(
    ("wanted", "status", "said"),
    [
        ({"reward": None}, 422, "either a model or a reward"),
        ({"model": "any"}, 422, "either a model or a reward"),
        ({"reward": None, "model": "nobody"}, 404, "rollyard model add"),
        ({"reward": "def reward_fn(:"}, 422, "line 1"),
        ({"reward": ""}, 422, "does not define `reward_fn`"),
        ({"reward": GOOD + "\0"}, 422, "null bytes"),
        ({"reward": GOOD + "#" * 20_000}, 422, "20,000 bytes"),
        ({"baselines": ["one-shot"]}, 422, "needs a model"),
        ({"baselines": ["unshaped"], "probe_only": True}, 422, "final runs"),
        ({"variant": "other"}, 404, "It has tiny"),
        ({"revisions": 4}, 422, "<= 3"),
        ({"probe_episode": 100}, 422, "Did you mean `probe_episodes`?"),
    ],
)
def test_a_wrong_request_queues_nothing(team, lake, wanted, status, said):
    response = post(team.writer, "shaping", environment="acme/lake", **{"reward": GOOD} | wanted)
    refusal = response.json()
    assert (response.status_code, Run.objects.count()) == (status, 0)
    assert said in f"{refusal['detail']} {refusal['hint']}"


def test_another_format_is_refused_with_the_remedy(team):
    rows.release(team.writer)
    refusal = post(team.writer, "shaping", environment="acme/quiz", reward=GOOD).json()
    assert refusal["code"] == "not_gymnasium"
    assert "--format gymnasium" in refusal["hint"]


def test_only_writers_may_shape(team, lake):
    wanted = {"environment": "acme/lake", "reward": GOOD}
    refusal = post(team.reader, "shaping", **wanted).json()
    assert (refusal["code"], refusal["hint"][:20]) == ("forbidden", "Ask an owner of acme")
    assert post(team.writer, "shaping", ["read"], **wanted).json()["code"] == "insufficient_scope"
    assert not Run.objects.exists()
    assert post(team.writer, "shaping", **wanted).json()["settings"]["reward"] == GOOD


def test_the_form_keeps_what_was_pasted_until_it_is_right(team, lake):
    browser, form = rows.browser(team.writer), {"environment": "acme/lake", "model": ""}
    refused = browser.post("/workshop/shaping/", form | {"reward": "def reward_fn(mine"})
    assert refused.status_code == 422
    assert "def reward_fn(mine</textarea>" in refused.text
    pasted = {"reward": GOOD.replace("\n", "\r\n"), "seed": "4", "hide_event_text": "on"}
    started, run = browser.post("/workshop/shaping/", form | pasted), Run.objects.get()
    assert started.url == run.get_absolute_url()
    assert [run.settings[name] for name in pasted] == [GOOD, 4, True]
    assert run.settings["probe_episodes"] == 500


@pytest.mark.parametrize(
    "rounds",
    [
        [{"mean_reward": 60, "mean_unshaped": 0.9}, {"success_rate": 0.6}, {"success_rate": 0}],
        [{"success_rate": None, "mean_unshaped": each} for each in (-9, -2, -5)],
        [{"success_rate": 0}, {"success_rate": 0.1}, {"success_rate": 1, "episodes": 0}],
    ],
    ids=["by success", "by unshaped return", "of those that were trained"],
)
def test_the_best_round_is_published_once_as_the_next_version(team, lake, rounds):
    run = shaped.run(team.writer, lake, *rounds)
    release = publish(team, run)
    files = files_of(release)
    assert str(release) == "acme/lake@1.1.0"
    assert files[release.manifest.shaping].endswith(function("return 2"))
    assert files["rollyard.toml"].startswith(MANIFEST)
    assert publish(team, run) == release


def test_only_a_function_that_a_model_wrote_is_marked_so(team, lake, model):
    run = shaped.run(team.writer, lake, {}, {}, model=model)
    run.rounds.update(input_tokens=30, output_tokens=5, cost=0.25)
    written = rows.make_ready(publish(team, run))
    mark = {"model": model, "run": str(run.id), "tokens": 70, "cost": 0.5}
    assert written.authorship_data == mark
    assert "<dt>Shaped by</dt>" in rows.browser().get(written.get_absolute_url()).text
    assert publish(team, shaped.run(team.writer, written)).authorship is None


def test_a_hub_that_does_not_isolate_probes_nothing_that_a_model_wrote(team, lake, model, settings):
    settings.SANDBOX = "process"
    with pytest.raises(JobFailed, match="does not isolate"):
        running.run(Lease(shaped.run(team.writer, lake, model=model).job))


@pytest.mark.parametrize(
    ("metric", "title", "range"),
    [("reward", "test, by shaped reward", None), ("success", "test, by success", [0, 1])],
)
def test_a_shaped_score_does_not_pass_for_the_tasks_own(team, metric, title, range):
    files = {"rollyard.toml": f"{MANIFEST}[verifier]\nrange = [0, 1]"}
    run = shaped.run(team.writer, shaped.release(team.writer, files=files))
    benchmark = scored.benchmark(rows.make_ready(publish(team, run)), metric=metric)
    made = scored.evaluation(team.writer, benchmark, "idler", [{"reward": 12, "success": False}])
    report = rows.program(team.writer).get(f"/api/v1/evaluations/{made.id}").json()
    assert (benchmark.title, report["summary"]["range"]) == (title, range)
    marks = {
        benchmark.get_absolute_url(): ">shaped reward</span>",
        made.get_absolute_url(): "mean shaped reward",
        "/leaderboards/": "by shaped reward",
    }
    marked = [mark in rows.browser().get(page).text for page, mark in marks.items()]
    assert [*marked, "bonuses" in " ".join(report["warnings"])] == [metric == "reward"] * 4


def test_a_copy_of_a_private_environment_is_private(team):
    run = shaped.run(team.writer, shaped.release(team.writer, private=True), {}, {})
    release = publish(team, run, name="writer/copy", round=1)
    assert (str(release), release.environment.private) == ("writer/copy@0.1.0", True)
    assert files_of(release)["shaping.py"].endswith(function("return 1"))


def test_a_release_whose_build_failed_can_be_published_again(team, lake):
    run = shaped.run(team.writer, lake)
    Release.objects.filter(id=publish(team, run).id).update(status="failed")
    assert publish(team, run, version="1.1.0").status == "building"


def test_a_manifest_in_pyproject_is_edited_there_and_no_file_is_lost(team):
    files = {"pyproject.toml": f"[tool.rollyard]\n{MANIFEST}", "shaping.py": "MINE = 1\n"}
    release = publish(team, shaped.run(team.writer, shaped.release(team.writer, files=files)))
    packed = files_of(release)
    assert packed.keys() == {*files, "shaping_2.py"}
    assert packed["shaping.py"] == "MINE = 1\n"
    assert tomllib.loads(packed["pyproject.toml"])["tool"]["rollyard"]["version"] == "1.1.0"


def test_a_wheel_keeps_its_manifest_and_dependencies(team):
    rules = f'{MANIFEST}dependencies = ["six"]\n[tasks]\nheld_out = ["test"]\n'
    wheel = distributions.wheel("lake", "1.0", {"lake/rollyard.toml": rules})
    before = rows.make_ready(distributions.publish(team.writer, wheel))
    after = publish(team, shaped.run(team.writer, before)).manifest
    assert after.shaping == "shaping.py"
    after.shaping, after.version, after.name = "", "1.0", before.manifest.name
    assert after == before.manifest


@pytest.mark.parametrize(
    ("status", "rounds", "wanted", "said"),
    [
        ("running", [{}], {}, "has yet to choose"),
        ("failed", [{"episodes": 0}], {}, "No round of"),
        ("succeeded", [{}], {"round": 2}, "No round 2"),
        ("succeeded", [{}], {"version": "1.0"}, "a release never changes"),
    ],
)
def test_what_cannot_be_published_is_refused(team, lake, status, rounds, wanted, said):
    run = shaped.run(team.writer, lake, *rounds, status=status)
    response = post(team.writer, f"runs/{run.id}/publish", **wanted)
    assert (response.status_code, Release.objects.count()) == (409, 1)
    assert said in response.json()["detail"]


def test_a_poll_brings_the_curves_of_the_round_under_way(team, lake):
    run = shaped.run(team.writer, lake, {}, {"success_rate": 0.37}, status="running")
    run.rounds.filter(number=2).update(ended_at=None)
    browser = rows.browser(team.writer)
    page = browser.get(run.get_absolute_url())
    assert 'id="publish"' not in page.text
    query = {"edition": page.context["edition"]}
    polled = browser.get(run.get_absolute_url(), query, headers={"HX-Request": "true"}).text
    assert 'id="round-2-curves" hx-swap-oob' in polled
    assert "37%" in polled
    assert "round-1" not in polled
