"""Releases that are being tried, and what a worker that died leaves of them."""

import contextlib
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from environments.builds import building, venvs
from environments.models import Build, Environment, Release
from environments.uploads import candidates as staging
from environments.uploads import packages, storage
from episodes import runners
from inference.models import Model
from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from rollyard import HubError
from sandboxes import processes
from sandboxes.backends.base import Launch
from sandboxes.forks import Exit
from sandboxes.runner.wire import COULD_NOT_START
from tests import rows
from tests.workshop import drafted
from workshop import candidates, playing, starting
from workshop.drafting import running
from workshop.forms import DraftForm
from workshop.growing import placing
from workshop.replies import Problem


@pytest.fixture
def run(team):
    Model.objects.create(owner=team.organisation, name="small", created_by=team.writer)
    return drafted.row(team.writer, "acme/small", "x = 1")


def test_nobody_sees_a_candidate_and_a_sweep_removes_it_once_its_job_is_over(team, run):
    package = packages.read(candidates.zipped({"server.py": drafted.SERVER}))
    release = staging.stage(team.writer, run.owner, package, f"{run.job.id.hex}-1")
    release.downloads.save("downloads/candidate.tar", ContentFile(b"data"))
    assert not Release.objects.visible_to(team.owner) and not Environment.objects.visible_to(
        team.owner
    )

    for step in (lambda: None, lambda: lifecycle.cancel(run.job)):
        step()
        candidates.sweep()
        assert Release.objects.get() == release
    Job.objects.update(ended_at=timezone.now() - timedelta(minutes=1))
    candidates.sweep()

    assert not Environment.objects.exists() and Job.objects.get() == run.job
    assert not default_storage.exists(release.archive.name) and storage.used_bytes(run.owner) == 0
    assert not default_storage.exists(release.downloads.name)


def test_a_hub_that_does_not_isolate_runs_nothing_that_a_model_wrote(run, settings):
    settings.SANDBOX = "process"
    with pytest.raises(lifecycle.JobFailed, match="does not isolate"):
        running.run(Lease(run.job))


def test_no_upload_can_claim_the_mark(team):
    with pytest.raises(HubError, match="Unknown key 'model_written'"):
        rows.release(team.writer, files={"rollyard.toml": "model_written = true"})


def test_open_runs_are_limited_and_share_half_as_many_lanes_as_there_are_threads(
    team, run, settings
):
    with contextlib.suppress(HubError):
        for _ in range(starting.MOST_OPEN_EACH + 1):
            drafted.row(team.writer, "acme/small", "")
    lanes = list(Job.objects.values_list("whole", flat=True))
    assert len(lanes) == starting.MOST_OPEN_EACH
    assert None not in lanes and len(set(lanes)) == settings.JOBS_AT_ONCE // 2


def test_a_grown_table_is_private_and_never_unseats_a_newer_release(team):
    def place(base):
        environment, version = placing.choose(base)
        assert environment.private
        return f"{environment.name}@{version}"

    base = rows.release(team.writer, version="1.0.0", private=True)
    assert place(base) == "quiz@1.0.1"
    mended = rows.release(team.writer, version="1.0.1")
    assert (place(base), place(mended)) == ("quiz-grown@0.1.0", "quiz@1.0.2")
    Environment.objects.filter(name="quiz").update(private=False)
    assert place(mended) == "quiz-grown-2@0.1.0"


@pytest.mark.parametrize(
    ("command", "raised", "said"),
    [("/absent", building.Hindered, "could not start"), ("/bin/false", Problem, "status 1")],
)
def test_a_sandbox_that_cannot_start_is_not_the_models_fault(
    run, monkeypatch, command, raised, said
):
    def load(release, lease):
        list(processes.run(Launch([command], {}, "/"), 60))

    monkeypatch.setattr(venvs, "lock", lambda *given: "")
    monkeypatch.setattr(venvs, "install", lambda *given: Build.objects.create(digest="0"))
    monkeypatch.setattr(building, "_FOR_CODE", (load, "It did not load"))
    Job.objects.update(status="running")
    upload = candidates.zipped({"server.py": drafted.SERVER})
    with pytest.raises(raised, match=said), candidates.built(Lease(run.job), upload):
        pass
    assert not Environment.objects.exists()


@pytest.mark.parametrize(
    ("end", "is_the_hubs"),
    [(Exit(COULD_NOT_START, False), True), (Exit(-9, True), False), (Exit(3, False), False)],
)
def test_only_an_episode_that_got_no_sandbox_fails_the_run(end, is_the_hubs):
    trial = SimpleNamespace(steps=[], fault=runners._crash(end))
    with pytest.raises(lifecycle.JobFailed) if is_the_hubs else contextlib.nullcontext():
        playing.require_sandbox(trial)


@pytest.mark.parametrize(
    ("code", "raised"), [(COULD_NOT_START, lifecycle.JobFailed), (-9, Problem)]
)
def test_a_lab_that_gets_no_sandbox_costs_no_round(monkeypatch, code, raised):
    def play(*given):
        raise runners.Faulted(runners._crash(Exit(code, False)))

    monkeypatch.setattr(playing.running, "play", play)
    with pytest.raises(raised):
        playing.in_lab(None, None, None)


def test_no_run_calls_the_weights_that_are_in_training(team, run):
    Model.objects.update(in_training=True)
    assert not DraftForm().offer(team.writer)
    with pytest.raises(HubError, match="only that run may call"):
        drafted.row(team.writer, "acme/small", "")
