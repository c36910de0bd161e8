import io
import zipfile

import pytest
from asgiref.sync import async_to_sync
from django.core.files.storage import default_storage

from accounts.models import Owner
from environments.uploads import storage
from jobs import lifecycle
from jobs.models import Job
from rollyard import HubError
from tests import rows
from tests.training.runs import staged
from tests.training.runs.staged import FILES, listed, sure
from training.curriculum import deleting as curricula
from training.curriculum.models import Curriculum
from training.runs import clearing
from training.runs.checkpoints import storing
from training.runs.models import Run, Upload

pytestmark = pytest.mark.slow

MB = 2**20


@async_to_sync
async def content(response):
    return b"".join([piece async for piece in response])


def kept(caller):
    return [each["steps"] for each in caller.get("/checkpoints")["results"]]


def paths():
    return [upload.path for upload in Upload.objects.all()]


def left_after_a_sweep(paths):
    clearing.sweep()
    return sum(map(default_storage.exists, paths))


def test_it_downloads_as_files_and_as_a_zip_without_the_optimiser(run, trainer, writer):
    trainer.step(0)
    files = FILES | {"adapter_model.safetensors": bytes(range(256)) * 10_000, "empty": b""}
    assert trainer.checkpoint(1, files) == writer.get()["checkpoint"]
    for name, expected in files.items():
        assert content(writer.http.get(f"{writer.path}/checkpoints/1/files/{name}")) == expected
    whole = content(writer.http.get(writer.get()["checkpoint"]["url"], HTTP_HOST="testserver"))
    with zipfile.ZipFile(io.BytesIO(whole)) as archive:
        unpacked = {name: archive.read(name) for name in archive.namelist()}
    del files["state/optimizer.pt"]
    assert unpacked == {f"{run.label}-step-1/{name}": data for name, data in files.items()}


def test_it_exists_only_once_every_file_has_arrived_unharmed(trainer):
    def complete():
        return trainer.post("/checkpoints", steps=0, files=listed(FILES)).json().get("code")

    trainer.put(0, "adapter_model.safetensors", b"weights")
    assert complete() == "incomplete"
    trainer.put(0, "state/optimizer.pt", b"momenta")
    assert (complete(), kept(trainer)) == ("corrupt", [])
    assert (
        trainer.http.get(f"{trainer.path}/checkpoints/0/files/state/optimizer.pt").status_code
        == 404
    )
    trainer.put(0, "state/optimizer.pt", b"moments")
    assert (complete(), complete(), kept(trainer)) == (None, None, [0])
    assert left_after_a_sweep(paths()) == len(FILES)


@pytest.mark.parametrize("name", ["../up", "state/../../up", ".hidden", "a//b", "a%5Cb", "a" * 201])
def test_a_name_that_could_leave_its_folder_is_refused(trainer, name):
    assert trainer.put(0, name, b"").status_code == 422


def test_it_counts_against_the_owners_quota(team, trainer):
    Owner.objects.update(storage_quota_mb=1)
    before = storage.used_bytes(team.organisation)
    for _ in range(2):  # A file that is sent again is counted once.
        sure(trainer.put(0, "half", bytes(MB // 2)))
    assert storage.used_bytes(team.organisation) == before + MB // 2
    refusal = trainer.put(0, "more", bytes(MB // 2))
    assert (refusal.status_code, refusal.json()["code"]) == (413, "storage_quota")
    assert "checkpoint after 0 steps does not fit" in refusal.json()["detail"]


def test_a_file_of_no_announced_size_is_read_no_further_than_the_quota(run, trainer):
    Owner.objects.update(storage_quota_mb=1)
    run, large = Run.objects.get(id=run.id), io.BytesIO(bytes(20 * MB))
    with pytest.raises(HubError, match="does not fit"):
        storing.receive(run, 0, "large", large, 0)
    assert large.tell() < 4 * MB and left_after_a_sweep(paths()) == 0


def test_old_ones_are_pruned_but_for_one_that_is_registered(trainer, writer, settings):
    settings.CHECKPOINTS_KEPT = 1
    trainer.step(0, 1, 2)
    trainer.checkpoint(1)
    sure(writer.post("/checkpoints/1/model"))
    trainer.checkpoint(2)
    trainer.checkpoint(3)
    assert (kept(writer), left_after_a_sweep(paths())) == ([1, 3], 2 * len(FILES))
    assert trainer.put(1, "other", b"other").status_code == 200
    replacing = trainer.post("/checkpoints", steps=1, files=listed({"other": b"other"}))
    assert replacing.json()["code"] == "registered"


def test_half_of_one_is_swept_once_its_trainer_has_gone(run, trainer):
    trainer.checkpoint(0)
    sure(trainer.put(1, "half", b"half"))
    assert left_after_a_sweep(every := paths()) == len(FILES) + 1
    Job.objects.filter(id=run.job_id).update(status="queued")
    assert left_after_a_sweep(every) == len(FILES) == Upload.objects.count()


def test_the_one_that_an_open_run_would_go_on_from_cannot_be_deleted(trainer, writer):
    trainer.step(0)
    for steps in 0, 1:
        trainer.checkpoint(steps)
    statuses = [writer.send("DELETE", f"/checkpoints/{n}", b"").status_code for n in (1, 0, 0)]
    assert (statuses, kept(writer)) == ([409, 204, 404], [1])


def test_deleting_a_run_takes_its_files_and_its_curriculum_and_leaves_its_results(
    team, run, trainer, writer
):
    trainer.step(0)
    trainer.checkpoint(1)
    (evaluation,) = trainer.evaluate(1)["evaluations"]
    stored = paths()
    assert writer.send("DELETE", "", b"").json()["code"] == "still_open"
    lifecycle.cancel(run.job)
    assert writer.send("DELETE", "", b"").status_code == 204
    curricula.sweep(10)
    assert (left_after_a_sweep(stored), Curriculum.objects.count()) == (0, 0)
    assert writer.http.get(writer.path).status_code == 404
    assert (
        rows.program(team.reader).get(f"/api/v1/evaluations/{evaluation['id']}").status_code == 200
    )


def test_deleting_a_run_resets_its_world_and_no_other(team, quiz, run, writer):
    for name in f"training-{run.id}", "default":
        team.writer.worlds.create(environment=quiz.environment, name=name)
    lifecycle.cancel(run.job)
    assert writer.send("DELETE", "", b"").status_code == 204
    assert [world.name for world in team.writer.worlds.filter(reset_at=None)] == ["default"]


def test_registering_says_how_to_serve_it(start, team):
    for rank, flag in (
        (4, "--max-lora-rank 8 --lora-modules best="),
        (0, "--served-model-name best"),
    ):
        staged.Trainer.of(run := start(lora_rank=rank)).checkpoint(0)
        writer = staged.Trainer(rows.program(team.writer), run.id)
        wanted = {"name": f"rank-{rank}", "url": "http://127.0.0.1:8123/v1", "served_as": "best"}
        made = sure(writer.post("/checkpoints/0/model", **wanted))
        serve = f"rollyard model serve {run.label}-step-0 --port 8123 --served-as best"
        assert (made["commands"][-1], flag in made["vllm_command"]) == (serve, True)
        model = writer.http.get(f"/api/v1/models/{made['model']}").json()
        assert (model["api"], model["tokenizer"], model["has_key"]) == ("tokens", run.base, False)
        assert writer.get("/checkpoints/0")["model"] == f"acme/rank-{rank}"
        assert writer.post("/checkpoints/0/model").json()["code"] == "registered"
