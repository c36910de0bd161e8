"""`rollyard shape` on a real hub, with real probes and a scripted model."""

import json

import pytest

from tests.formats.manifests import package
from tests.hubs import eventually
from tests.scripted import refusal
from tests.workshop.shaped import FLOODS, GOOD, INVENTS, NOTHING, function, reply
from workshop.shaping.prompts import VOCABULARY

pytestmark = [pytest.mark.formats, pytest.mark.usefixtures("isolation")]

SHORT = "--probe-episodes", 20, "--final-episodes", 30


def published(admin, folder, name, entry):
    return admin.publish(package(folder.mktemp(name), "gymnasium", entry), "--name", name)


@pytest.fixture(scope="module")
def doorkey(admin, tmp_path_factory):
    return published(admin, tmp_path_factory, "doorkey-to-shape", "MiniGrid-DoorKey-8x8-v0")


@pytest.fixture(scope="module")
def lava(admin, tmp_path_factory):
    """Its episodes are short."""
    return published(admin, tmp_path_factory, "lava-to-shape", "MiniGrid-LavaGapS5-v0")


def shape(admin, *arguments, status=0):
    result = admin.cli("shape", *arguments, "--json")
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout)


def saying(scripted, admin, *replies):
    turns = iter(replies)
    scripted.script = lambda body: next(turns)
    return scripted.register(admin)


def told(scripted):
    return [body["messages"][-1]["content"] for body in scripted.requests]


def test_each_prompt_carries_the_diagnosis_of_the_last_function(admin, doorkey, scripted):
    model = saying(scripted, admin, *map(reply, (FLOODS, INVENTS, GOOD)))
    report = shape(admin, doorkey, "--model", model, "--final-episodes", 40, "--publish")

    first, second, third = told(scripted)
    assert "DoorKey-8x8" in first
    assert "`event_text`" in first
    assert "Diagnosis" not in first
    assert "Diagnosis: reward flooding.\n- flooding: " in second
    assert "- reward-hacking: " in second
    assert "Diagnosis: API misunderstanding.\n- invented-field: Line 2 reads 'has_key'" in third
    assert "- flooding" not in third
    assert VOCABULARY in second
    assert VOCABULARY in third
    assert FLOODS in scripted.requests[1]["messages"][-2]["content"]

    rounds = report["rounds"]
    assert [each["label"] for each in rounds] == ["reward flooding", "API misunderstanding", None]
    assert [each["episodes"] for each in rounds] == [0, 0, 500]
    assert (report["best"], rounds[2]["diagnostics"]) == (3, [])
    assert rounds[2]["success_rate"] > 0.2
    assert (report["final"]["episodes"], report["final"]["code"]) == (40, GOOD)
    assert report["final"]["seed"] != rounds[2]["seed"]
    assert report["published"] == f"{doorkey}@0.2.0"

    page = admin.page(f"/workshop/{report['id']}/")
    assert page.count('src="data:image/png') == 2
    assert '<div class="removed">' in page


def test_a_function_of_ones_own_is_probed_and_then_paid(admin, lava, tmp_path):
    (file := tmp_path / "reward.py").write_text(function("return 0.25"), "utf-16", newline="\r\n")
    report = shape(admin, lava, "--reward", file, "--probe-only", *SHORT)
    (round,) = report["rounds"]
    assert (round["episodes"], round["label"], report["final"]) == (20, "reward flooding", None)
    bonus = round["mean_reward"] - round["mean_unshaped"]
    assert bonus == pytest.approx(0.25 * round["mean_length"])

    shown = admin.cli("shape", "--run", report["id"], "--publish", "--name", "lava-shaped")
    assert "Round 1: reward flooding" in shown.stdout
    assert "Published as admin/lava-shaped@0.1.0." in shown.stdout
    episode = admin.start("admin/lava-shaped")
    assert episode.call("step", action="left")["reward"] == 0.25
    episode.close()
    (score,) = admin.get(f"episodes/{episode.id}/reward")["scores"]
    assert [each["name"] for each in score["components"]] == ["unshaped", "shaping"]


def test_bad_code_costs_one_round_each_and_the_model_is_told_why(admin, lava, scripted):
    bad = "I would rather not.", reply("def reward_fn(:\n"), reply(function("return float('nan')"))
    model = saying(scripted, admin, *bad, reply(NOTHING))
    report = shape(admin, lava, "--model", model, "--probe-only", "--hide-event-text", *SHORT)
    first, *later = told(scripted)
    assert "event_text" not in json.dumps(scripted.requests[0])
    assert "`carrying`" in first
    reasons = "no fenced block", "does not parse", "nan"
    for prompt, reason, round in zip(later, reasons, report["rounds"], strict=False):
        assert reason in round["problem"].lower()
        assert round["problem"] in prompt
    assert (len(later), report["best"]) == (3, 4)


def test_a_model_that_fails_leaves_its_rounds_and_the_best_can_be_published(admin, lava, scripted):
    model = saying(scripted, admin, reply(function("return -1")), refusal(401))
    report = shape(admin, lava, "--model", model, *SHORT, status=1)
    assert (report["status"], report["final"]) == ("failed", None)
    assert "The model failed" in report["error"]
    assert [each["diagnostics"] for each in report["rounds"]] == [["weak-shaping"]]
    again = shape(admin, "--run", report["id"], "--publish", "--name", "lava-saved")
    assert again["published"] == "admin/lava-saved@0.1.0"


@pytest.mark.timeout(900)
def test_each_baseline_is_told_only_its_share(admin, lava, scripted):
    scripted.script = lambda body: reply(INVENTS if len(body["messages"]) == 2 else NOTHING)
    options = "--baseline", "all", "--seeds", 2, "--revisions", 1
    report = shape(admin, lava, "--model", scripted.register(admin), *options, *SHORT)

    rounds = admin.get(f"workshop/runs/{report['id']}/rounds", limit=1000)["results"]
    revised = {each["arm"]: each["prompt"][-1]["content"] for each in rounds if each["number"] == 2}
    signs = "success rate:", VOCABULARY, "invented-field"
    assert {
        method: [sign in revised[f"{method} trial 2"] for sign in signs]
        for method in ("refined", "vocabulary", "metrics-only", "best-of-n")
    } == {
        "refined": [True, True, True],
        "vocabulary": [True, True, False],
        "metrics-only": [True, False, False],
        "best-of-n": [False, False, False],
    }

    methods = {each["method"]: each for each in report["comparison"]["methods"]}
    assert {name: (each["calls"], each["episodes"]) for name, each in methods.items()} == {
        **dict.fromkeys(["vocabulary", "metrics-only", "best-of-n"], (2, 70)),
        **{"one-shot": (1, 70), "unshaped": (0, 70)},
        "refined": (2, 50),  # Its dry run saved it a probe.
    }
    measured = {each["arm"]: each["measured"] for each in rounds}
    assert methods["unshaped"]["scores"] == [
        [measured[f"unshaped trial {trial} seed {seed}"]["success_rate"] for seed in seeds]
        for trial, seeds in ((1, (1, 2)), (2, (4, 5)))
    ]
    assert "95% interval" in admin.cli("shape", "--run", report["id"]).stdout
    assert "not significant" in admin.page(f"/workshop/{report['id']}/")


def test_curves_are_stored_as_they_grow_and_a_cancel_stops_the_probe(admin, lava):
    wanted = {"environment": lava, "reward": function("return 1"), "probe_episodes": 10_000}
    id = admin.http.post("/api/v1/workshop/shaping", json=wanted).raise_for_status().json()["id"]

    def growing():
        rounds = admin.get(f"workshop/runs/{id}/rounds")["results"]
        return next((each for each in rounds if each["measured"].get("curves")), None)

    assert eventually(growing, 120)["ended_at"] is None
    admin.http.post(f"/api/v1/jobs/{id}/cancel").raise_for_status()
    report = shape(admin, "--run", id, status=1)
    assert (report["status"], report["rounds"]) == ("cancelled", [])


@pytest.mark.parametrize(
    "arguments",
    [
        ["admin/any"],
        ["--model", "any"],
        ["admin/any", "--model", "any", "--reward", __file__],
        ["admin/any", "--model", "any", "--seeds", "3"],
        ["admin/any", "--model", "any", "--revisions", "9"],
    ],
)
def test_a_wrong_call_exits_with_2(admin, arguments):
    assert admin.cli("shape", *arguments).returncode == 2
