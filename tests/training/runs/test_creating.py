import json
from pathlib import Path

import pytest
from django.conf import settings
from django.utils import timezone

from accounts.models import Owner
from environments.models import Environment, Release
from evaluations import benchmarks
from evaluations.models import Benchmark
from inference.models import Model
from jobs.models import Job
from nodes.models import Node
from tests import rows
from tests.evaluations import scored
from tests.training.runs import staged
from training.curriculum.models import Curriculum
from training.runs.models import Run

HELD_OUT = "[tasks]\nheld_out = ['test']\n"


@pytest.fixture
def ask(team, quiz, base):
    http = rows.program(team.writer)
    usual = {"owner": "acme", "environments": ["acme/quiz"], "base": base, "batch_size": 2}
    return lambda **wanted: http.post("/api/v1/training", usual | wanted, "application/json")


@pytest.fixture
def refused(ask):
    """Gives the refusal, having checked that it has a remedy and left nothing behind."""

    def left():
        counts = [kind.objects.count() for kind in (Run, Curriculum, Job, Model, Benchmark)]
        return counts, sorted(settings.MEDIA_ROOT.glob("curricula/*/*"))

    def refused(**wanted):
        before, response = left(), ask(**wanted)
        assert 400 <= response.status_code < 500, response.text
        assert response.json()["hint"] and left() == before
        return " ".join(response.json().values())

    return refused


def test_a_run_is_queued_with_its_curriculum_and_its_model(ask, base):
    made = staged.sure(ask(steps=7, seed=3, harness={"max_tokens": 8}))
    assert (made["status"], made["name"]) == ("queued", "Tiny-Llama on quiz")
    assert (made["plan"]["steps"], made["environments"]) == (7, ["acme/quiz@1.0"])
    assert [made[name] for name in ("checkpoint", "before", "after")] == [None] * 3
    run = Run.objects.get(id=made["id"])
    assert (run.curriculum.seed, run.curriculum.batch_size, run.curriculum.task_count) == (3, 2, 3)
    assert (str(run.model), run.model.api, run.model.tokenizer) == (made["model"], "tokens", base)
    definition = run.benchmarks.get().definition
    assert (definition.split, definition.harness.max_tokens) == ("test", 8)


@pytest.mark.parametrize(
    ("wanted", "said"),
    [
        ({"learning_rat": 0.1}, "Did you mean `learning_rate`?"),
        ({"max_tokens": 8}, "Put it in `harness`."),
        ({"held_out": {"limt": 8}}, "Did you mean `limit`?"),
        ({"batch_size": 4}, "the pool has only 3 tasks"),
        ({"environments": [{"environment": "acme/quiz", "split": "test"}]}, "is held out"),
        ({"environments": ["acme/quizz"]}, "acme/quiz"),
        ({"harness": {"temperature": 0}}, "teach nothing"),
        ({"strategy": "best"}, "The strategies are"),
        ({"start_at": "9999-12-31T23:59:59-10:00"}, "start_at"),
        ({"start_at": "0001-01-01T00:00:00+10:00"}, "start_at"),
        ({"gpus": 8}, "too_many_devices"),
        ({"held_out": {"benchmarks": ["Main"]}}, "unknown_benchmark"),
        ({"base": "./model"}, "whole path"),
        ({"base": "/no/such/folder"}, "No such file"),
        ({"base": "not a/name/at all"}, "unknown_base"),
    ],
)
def test_a_bad_request_is_refused_with_its_remedy(refused, wanted, said):
    assert said in refused(**wanted)


@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        ({"unhealthy_since": timezone.now()}, "unhealthy"),
        ({"yanked_at": timezone.now()}, "yanked"),
        ({"verdict": "blocked"}, "audit_blocked"),
    ],
)
def test_a_troubled_release_is_refused(refused, trouble, code):
    Release.objects.update(**trouble)
    assert refused(environments=["acme/quiz@1.0"]).startswith(code)


def test_an_environment_whose_only_split_is_held_out_is_refused(team, refused):
    tasks = {"test": rows.TASKS["test"]}
    rows.release(team.writer, "acme/exam", files={"rollyard.toml": HELD_OUT}, tasks=tasks)
    assert "no tasks to train on" in refused(environments=["acme/exam"])


def test_an_environment_whose_judge_is_gone_is_refused(team, refused):
    scored.release(team.writer, "acme/chat", tasks=3, manifest="[harness.models]\nuser = 'gone'\n")
    assert "acme has no such model" in refused(environments=["acme/chat"])


def test_a_group_has_to_fit_its_players_quota(refused):
    Owner.objects.update(live_episode_quota=4)
    assert "writer may have 4 live" in refused(group_size=5)


def test_a_hub_without_a_trainer_or_without_room_refuses(refused):
    Owner.objects.update(storage_quota_mb=0)
    assert "storage_quota" in refused()
    Node.objects.all().delete()
    assert "'.[train]'" in refused()


def test_checkpoints_that_could_never_fit_are_refused_at_once(ask, refused, tmp_path):
    shape = {"hidden_size": 512, "num_attention_heads": 8, "num_hidden_layers": 4}
    base = staged.base(tmp_path, intermediate_size=1024, **shape)  # A checkpoint has 5.25 MB.
    Owner.objects.update(storage_quota_mb=16)
    assert "room for 4 at once" in refused(base=base, steps=100)
    assert "room for 1 at once" in refused(base=base, steps=1, lora_rank=0)
    assert ask(base=base, steps=30).status_code == 201


def test_a_run_that_would_stand_apart_from_other_models_says_how_to_join_them(team, quiz, ask):
    assert ask().json()["warnings"] == []
    shared = scored.benchmark(quiz)
    scored.evaluation(team.writer, shared, "rival", [1, 0, 1])
    (warning,) = ask().json()["warnings"]
    assert f"--benchmark {shared.id}" in warning
    assert ask(held_out={"benchmarks": [shared.id]}).json()["warnings"] == []


def test_that_warning_names_no_benchmark_that_was_hidden_since(team, quiz, ask):
    scored.evaluation(team.writer, scored.benchmark(quiz), "rival", [1, 0, 1])
    path, reader = f"/api/v1/training/{ask().json()['id']}", rows.program(team.writer)
    Environment.objects.update(private=True)
    assert len(reader.get(path).json()["warnings"]) == 1
    Environment.objects.update(owner=team.outsider.owner)
    assert reader.get(path).json()["warnings"] == []


def test_a_failure_while_storing_leaves_no_curriculum(refused, monkeypatch):
    monkeypatch.setattr(benchmarks, "store", lambda *_: benchmarks.find_named(quiz, "None"))
    quiz = Release.objects.get()
    assert "unknown_benchmark" in refused()


@pytest.mark.parametrize(
    ("config", "missing", "said"),
    [
        ({"architectures": ["BertForMaskedLM"]}, "", "It is a BertForMaskedLM"),
        (
            {"architectures": ["Qwen3_5ForConditionalGeneration"], "model_type": "qwen3_5"},
            "",
            "Its text model has to be taken out",
        ),
        ({"architectures": None}, "", "names no architecture"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "", "its own code"),
        ({"quantization_config": {"bits": 4}}, "", "quantised"),
        ({}, "model.safetensors", "no model.safetensors"),
        ({}, "config.json", "no config.json"),
        ({}, "tokenizer.json", "no tokenizer.json"),
        ({}, "tokenizer_config.json", "no chat template"),
    ],
)
def test_a_base_that_cannot_be_trained_is_refused(refused, tmp_path, config, missing, said):
    folder = staged.base(tmp_path, **config)
    if missing:
        Path(folder, missing).unlink()
    assert said in refused(base=folder)


def test_a_folder_is_read_only_where_the_operator_allows(refused, settings):
    settings.MODEL_FOLDERS = []
    assert "ROLLYARD_MODEL_FOLDERS" in refused()


def test_a_named_benchmark_takes_the_place_of_its_environments_own(team, quiz, ask, refused):
    main = benchmarks.create(team.writer, quiz, benchmarks.Choices(rollouts=2), "Main")
    other = scored.release(team.writer, "acme/other", tasks=3, manifest=HELD_OUT)
    wanted = {"environments": ["acme/quiz", "acme/other"], "held_out": {"benchmarks": ["Main"]}}
    chosen = Benchmark.objects.filter(id__in=staged.sure(ask(**wanted))["benchmarks"])
    assert (chosen.get(release=quiz), chosen.filter(release=other).count()) == (main, 1)
    trained_on = scored.benchmark(quiz, split="train")
    assert "that this run trains on" in refused(held_out={"benchmarks": [trained_on.id]})


def test_a_test_split_that_is_not_held_out_is_used_unless_it_is_trained_on(team, ask):
    release = rows.release(team.writer, "acme/plain")
    release.variants_data[0]["splits"][1]["type"] = "test"
    release.save()
    (id,) = staged.sure(ask(environments=["acme/plain"]))["benchmarks"]
    assert Benchmark.objects.get(id=id).definition.split == "test"
    both = ["acme/plain", {"environment": "acme/plain", "split": "test"}]
    assert staged.sure(ask(environments=both))["benchmarks"] == []


def test_starting_takes_a_writer_whose_token_may_write(team, quiz, base):
    wanted = json.dumps({"owner": "acme", "environments": ["acme/quiz"], "base": base})
    for http in rows.program(team.reader), rows.program(team.writer, ["play"]):
        assert http.post("/api/v1/training", wanted, "application/json").status_code == 403
