"""Making, preparing and deleting curricula."""

import json

import numpy as np
import pytest
from django.core.files.storage import default_storage

from environments import yanking
from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from tests import rows
from tests.training import trained
from training.curriculum import creating, deleting, files, labs, preparing
from training.curriculum.features import gathering, topologies
from training.curriculum.models import Batch, Curriculum, Result, Source
from training.curriculum.pools import outside

A, B = ({"id": id, "environment": "sums", "text": "Add."} for id in "ab")
RULES = {"rollyard.toml": "[tasks]\nheld_out = ['test']\n[verifier]\nrange = [-1, 1]"}


def post(user, body, scopes=("play",)):
    body = body if isinstance(body, str) else json.dumps({"batch_size": 1} | body)
    return rows.program(user, scopes).post("/api/v1/curricula", body, "application/json")


def stored_files(settings):
    return sorted((settings.MEDIA_ROOT / files.FOLDER).glob("**/*"))


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({}, 422, "either `environments` or `tasks`"),
        ({"tasks": [A], "environments": ["acme/quiz"]}, 422, "either `environments` or `tasks`"),
        ({"tasks": []}, 422, "`tasks` has 0"),
        ({"tasks": {}}, 422, "at `tasks`"),
        ({"tasks": [A], "batch_size": 2}, 422, "`batch_size` is 2, and the pool has only 1"),
        ({"tasks": [A], "batch_size": 0}, 422, "`batch_size`"),
        ({"tasks": [A], "stratgy": "beta"}, 422, "Did you mean `strategy`?"),
        ({"tasks": [A], "phases": [{"max_steps": 3}]}, 422, "Put it in `config`."),
        ({"tasks": [A], "strategy": "best"}, 422, "'best'"),
        ({"tasks": [A], "model": "absent"}, 404, "writer/absent"),
        ({"tasks": [A], "owner": "outsider"}, 404, "'outsider'"),
        ({"tasks": [A, B, A]}, 422, "`tasks[0]` and `tasks[2]` both have the id 'a'"),
        ({"tasks": [A, {"id": "b"}]}, 422, "`environment` - at `tasks[1]`"),
        ({"tasks": [A | {"vector": [1]}]}, 422, "unknown field `vector`"),
        ({"tasks": [A | {"environment": "\0"}]}, 422, "tasks[0].environment"),
        ({"tasks": [A | {"concrete": [1, 2]}, B | {"concrete": [1]}]}, 422, "'b' has 1 numbers"),
        ({"tasks": [A, B | {"abstract": [1]}]}, 422, "'b' has 1 numbers in `abstract`"),
        ({"tasks": [A | {"concrete": [1]}, B]}, 422, "'b' has 0 numbers"),
        ({"tasks": [A | {"concrete": [1, None]}]}, 422, "tasks[0].concrete[1]"),
        ({"tasks": [A | {"concrete": [float("nan")]}]}, 400, "NaN"),
        ({"tasks": [A | {"concrete": [-float("inf")]}]}, 400, "Infinity"),
        ({"tasks": [A], "ranges": [1, 1]}, 422, "goes from 1 to 1"),
        ({"tasks": [A], "ranges": {"other": [0, 1]}}, 422, "'other'"),
        ("[]", 422, "Expected `object`"),
        ("{", 400, "not valid JSON"),
        ('{"tasks": [{"id": "\\ud800"}]}', 400, "not valid JSON"),
        pytest.param('{"seed": ' + "[" * 100_000, 400, "not valid JSON", id="nested"),
    ],
)
def test_a_bad_request_is_named_and_leaves_nothing(team, settings, body, status, named):
    before, refusal = stored_files(settings), post(team.writer, body)
    assert refusal.status_code == status
    assert named in " ".join(refusal.json().values())
    assert not Job.objects.exists() and stored_files(settings) == before


def test_what_cannot_be_trained_on_is_refused(team):
    rows.release(team.writer, files=RULES)
    yanking.yank(team.writer, rows.release(team.writer, version="0.1", files=RULES), "Broken.")
    rows.release(team.writer, "writer/own", private=True)
    rows.release(team.outsider, "outsider/own", private=True)
    for environments, code in [
        (["acme/absent"], "unknown_environment"),
        (["outsider/own"], "unknown_environment"),
        (["writer/own"], "invalid"),
        (["acme/quiz@0.1"], "yanked"),
        (["acme/quiz", "acme/quiz@1.0.0"], "invalid"),
        ([{"environment": "acme/quiz", "split": "test"}], "held_out"),
        ([{"environment": "acme/quiz", "split": "trian"}], "invalid_split"),
        ([{"environment": "acme/quiz", "variant": "large"}], "unknown_variant"),
    ]:
        refusal = post(team.writer, {"owner": "acme", "environments": environments})
        assert refusal.json()["code"] == code, environments
    assert not Curriculum.objects.exists()


def test_a_hosted_pool_has_its_limit_and_its_releases_range(team, make):
    rows.release(team.writer, files=RULES)
    trainer = make(environments=[{"environment": "acme/quiz", "limit": 2}], batch_size=2)
    (only,) = trainer.get("/environments")["results"]
    assert only.items() >= {"split": "train", "tasks": 2, "range": [-1, 1]}.items()


def test_a_token_needs_the_play_scope(team):
    assert post(team.writer, {"tasks": [A]}, ["write"]).json()["code"] == "insufficient_scope"


def test_a_pool_counts_against_its_owners_storage(team):
    team.writer.owner.storage_quota_mb = 1
    team.writer.owner.save()
    http, large = rows.program(team.writer), {"tasks": [A | {"text": "a" * 600_000}]}

    def used():
        return http.get("/api/v1/owners/writer/usage").json()["storage_bytes"]["used"]

    made = post(team.writer, large).json()
    assert used() > 600_000
    assert post(team.writer, large).json()["code"] == "storage_quota"
    http.delete(f"/api/v1/curricula/{made['id']}")
    assert used() == 0 and post(team.writer, large).status_code == 201


def test_vectors_are_scaled_to_unit_length_here_or_in_a_child(team, monkeypatch):
    given = [[3e300, 4e300], [0, 0], [-1e-320, 0]]
    tasks = [A | {"id": str(n), "concrete": vector} for n, vector in enumerate(given)]
    monkeypatch.setattr(outside, "NUMBERS_AT_ONCE", 3)
    for largest in (creating.LARGEST_READ_HERE, 0):
        monkeypatch.setattr(creating, "LARGEST_READ_HERE", largest)
        draft = Curriculum.objects.get(id=post(team.writer, {"tasks": tasks}).json()["id"]).draft
        assert np.allclose(files.read(draft.name)["concrete"], [[0.6, 0.8], [0, 0], [-1, 0]])
    assert "both have the id" in post(team.writer, {"tasks": [A, A]}).json()["detail"]


@pytest.mark.parametrize(
    "texts", [["Add 1 and 2.", "Add 3 and 4.", "Sort the words."], ["", "", ""]]
)
def test_tasks_without_vectors_are_compared_by_their_text(make, monkeypatch, texts):
    monkeypatch.setattr(preparing, "BASELINES", ())
    tasks = [A | {"id": str(n), "text": text} for n, text in enumerate(texts)]
    trainer = make(tasks=tasks, batch_size=2)
    assert len(trainer.train(range(3))) == 3
    concrete = files.read(Curriculum.objects.get().pool.name)["concrete"]
    similarity = (concrete @ concrete.T).toarray()
    assert (similarity[0, 1] > similarity[0, 2]) == any(texts)


def test_long_reading_says_how_far_it_is(team, make, monkeypatch):
    monkeypatch.setattr(topologies, "REPORT_SECONDS", 0)
    stages, begin = [], Lease.begin
    monkeypatch.setattr(Lease, "begin", lambda *told: (stages.append(told[1:]), begin(*told)))
    tasks = {split: [{"question": "Add 1 and 2."}] * 2 for split in ("train", "more")}
    rows.release(team.writer, tasks=tasks)
    make(environments=["acme/quiz"], strategy="envsched")
    assert ("Reading task 1 of 2 in acme/quiz", pytest.approx(0.45)) in stages


def test_no_task_is_opened_once_the_time_for_that_is_up(team, make, monkeypatch):
    monkeypatch.setattr(gathering, "OPENING_SECONDS", 0)
    monkeypatch.setattr(labs, "objection", lambda release: None)
    logged = []
    monkeypatch.setattr(Lease, "log", lambda lease, line: logged.append(line))
    rows.release(team.writer, tasks={"train": [{"level": n} for n in range(4)]})
    trainer = make(environments=["acme/quiz"], strategy="contrast")
    assert "opening this pool's tasks has run out" in "".join(logged)
    assert len(trainer.ids(0)) == 4


def test_it_gives_no_batch_until_it_is_ready_and_says_why_it_failed(team):
    made = post(team.writer, {"tasks": [A]}).json()
    trainer = trained.Trainer(rows.program(team.writer), made["id"])
    assert made["status"] == "preparing"
    assert trainer.post("batches", step=0).json()["code"] == "not_ready"
    lifecycle.cancel(Job.objects.get(id=made["job"]))
    assert trainer.get().items() >= {"status": "failed", "error": "Cancelled."}.items()
    assert "Cancelled." in trainer.post("batches", step=0).json()["detail"]


def test_deleting_hides_it_at_once_and_then_removes_all_of_it(team, make):
    kept, doomed = make(), make()
    for trainer in (kept, doomed):
        trainer.train(range(2))
    folder = f"{files.FOLDER}/{Curriculum.objects.get(id=doomed.id).id.hex}"
    assert doomed.http.delete(doomed.path).json()["code"] == "insufficient_scope"
    assert rows.program(team.writer).delete(doomed.path).status_code == 204
    assert doomed.post("batches", step=0).status_code == 404
    assert [each["id"] for each in kept.http.get("/api/v1/curricula").json()["results"]] == [
        kept.id
    ]
    deleting.sweep(60)
    assert [model.objects.count() for model in (Curriculum, Source, Batch, Result)] == [1, 4, 2, 8]
    assert not default_storage.exists(folder)
    assert kept.train([2])
