"""Making and dropping a node's copies. No sandbox is needed."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from environments import outages, taskfiles
from environments.builds import hosting
from environments.builds.downloads import copies
from environments.copies import dropping, keeping
from environments.models import Build
from environments.tables import drafts
from environments.uploads import storage
from jobs.models import Job
from rollyard import HubError
from sandboxes.models import Template
from tests import rows

KB = 1024
HOUR = 3600


@pytest.fixture
def data(settings, tmp_path, db):
    settings.DATA_DIR, settings.MEDIA_ROOT = tmp_path, tmp_path / "files"
    return tmp_path


def copy(path, hours_ago):
    """A folder of 100 KB, with a second link to them as a release has."""
    path.mkdir(parents=True)
    (path / "file").write_bytes(os.urandom(100 * KB))
    (path / "twin").hardlink_to(path / "file")
    return age(path, hours_ago)


def age(path, hours):
    os.utime(path, (0, time.time() - hours * HOUR))
    return path


def names(folder):
    return [path.name for path in folder.iterdir()]


def remaining(*paths):
    dropping.sweep()
    return [path for path in paths if path.exists()]


def test_many_who_want_a_copy_make_it_once_and_all_see_it_whole(tmp_path):
    def make(draft):
        draft.mkdir()
        time.sleep(0.05)
        (draft / "last").touch()

    def want(_):
        return keeping.provide(tmp_path / "copy", make), (tmp_path / "copy/last").exists()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(want, range(8))) == [(False, True)] * 7 + [(True, True)]
    assert names(tmp_path) == ["copy"]


@pytest.mark.slow
def test_a_kill_halfway_leaves_no_copy_and_what_it_does_leave_is_cleared(data):
    program = (
        "import django, os, pathlib, sys; django.setup()\n"
        "from environments.copies import keeping\n"
        "def make(draft): (draft / 'half').mkdir(parents=True); os.kill(os.getpid(), 9)\n"
        "keeping.provide(pathlib.Path(sys.argv[1]), make)"
    )
    path = data / "builds" / "one"
    own = os.environ | {"DJANGO_SETTINGS_MODULE": "hub.settings"}
    killed = subprocess.run([sys.executable, "-c", program, path], env=own)
    assert (killed.returncode, path.exists()) == (-signal.SIGKILL, False)
    (data / "builds/forgotten.draft").mkdir()

    assert keeping.provide(path, lambda draft: (draft.mkdir(), dropping.sweep()))
    assert (names(path.parent), names(path)) == (["one"], [])


def test_a_full_disk_is_named_and_leaves_nothing(tmp_path):
    def make(draft):
        draft.write_bytes(b"half")
        Path("/dev/full").write_bytes(b"the rest")

    with pytest.raises(outages.DiskFull):
        keeping.provide(tmp_path / "copy", make)
    assert names(tmp_path) == []


def test_the_least_recently_used_go_until_the_rest_fit(data, settings):
    places = ["builds/a", "packs/b", "builds/c", "packs/d"]
    paths = [copy(data / place, 9 - order) for order, place in enumerate(places)]
    assert remaining(*paths) == paths

    keeping.note_use(paths[0])
    settings.COPIES_BYTES = 250 * KB
    assert remaining(*paths) == [paths[0], paths[3]]
    settings.COPIES_BYTES = 1
    assert remaining(*paths) == [paths[0]]


def test_what_a_template_or_a_gateway_uses_stays(data, settings, team):
    settings.COPIES_BYTES = 1
    release = rows.release(team.writer)
    release.build = Build.objects.create(digest="a" * 64)
    release.save()
    mounted = [copy(release.folder, 9), copy(release.build.folder, 9)]
    spec = msgspec.to_builtins(hosting.sandbox(release))
    Template.objects.create(node=settings.NODE_NAME, key="a", spec=spec)
    (data / "tasks").mkdir()
    taskfiles.write(tasks := data / "tasks/a.sqlite", [])

    with contextlib.closing(taskfiles.TaskFile(age(tasks, 9))):
        assert remaining(*mounted, tasks) == [*mounted, tasks]
    Template.objects.update(node="another")
    assert remaining(*(age(path, 1) for path in mounted), tasks) == []


def test_what_a_running_job_may_have_used_stays(data, settings, team):
    settings.COPIES_BYTES = 1
    job = Job.objects.create(owner=team.organisation, created_by=team.writer)
    began = job.created_at.fromtimestamp(time.time() - 2 * HOUR, job.created_at.tzinfo)
    Job.objects.update(status="running", node=settings.NODE_NAME, created_at=began)
    before, during = copy(data / "builds/before", 3), copy(data / "builds/during", 1)
    assert remaining(before, during) == [during]
    Job.objects.update(needs_place=True)
    assert remaining(during) == []


def test_with_no_limit_only_what_is_of_no_use_goes(data, team):
    ready, failed = rows.release(team.writer), rows.release(team.writer, version="2")
    failed.status = "failed"
    failed.save()
    useful = [copy(ready.folder, 99), copy(data / "drafts/new", 1)]
    useless = [copy(path, 25) for path in (failed.folder, data / "releases/0", data / "drafts/old")]
    assert remaining(*useful, *useless) == useful


def test_a_draft_outlives_its_copy_but_not_its_day(data, team, monkeypatch):
    draft = drafts.keep(team.writer, SimpleUploadedFile("sums é.csv", b"q,a"))
    assert keeping.drop(draft.file.parent, time.time())
    drafts.sweep()
    assert drafts.find(team.writer, draft.id) == draft
    assert (draft.name, draft.file.read_bytes()) == ("sums é.csv", b"q,a")

    monkeypatch.setattr(drafts, "KEPT_SECONDS", 0)
    drafts.sweep()
    with pytest.raises(HubError, match="no longer has"):
        drafts.find(team.writer, draft.id)
    assert [*(data / "drafts").iterdir(), *(data / "files/drafts").iterdir()] == []


def test_downloads_count_toward_the_quota_and_a_failed_builds_are_dropped(data, team):
    release = rows.release(team.writer)
    before = storage.used_bytes(release.environment.owner)
    release.downloads, release.downloads_size = f"downloads/{release.id.hex}-1.tar", 500
    release.save()
    assert storage.used_bytes(release.environment.owner) == before + 500

    kept, failed = copy(copies.folder(release), 1), copy(data / "downloads" / f"{'0' * 32}-1", 1)
    dropping.sweep()
    assert (kept.exists(), failed.exists()) == (True, False)
