"""What may become of a version: the same files again, further files, quotas and yanks."""

import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import ProtectedError
from django.utils import timezone

from accounts import quotas
from accounts.models import Scope
from environments import lookup
from environments.lookup import Reference
from environments.models import Distribution, Environment, Release
from environments.outages import StorageUnavailable
from environments.uploads import slots, storage
from jobs import lifecycle
from jobs.models import Job
from rollyard import HubError
from tests import rows
from tests.distributions import Built, installer, publish, sdist, wheel
from tests.packages import zipped

pytestmark = pytest.mark.heavy

SERVER = {"kit/server.py": "# The environment."}
HIDING = SERVER | {"pyproject.toml": "[tool.rollyard.tasks]\nprivate = ['answer']"}
FOLDER = Built("kit.zip", zipped(SERVER))
OTHER_FOLDER = Built("kit.zip", zipped({"server.py": "# Another."}))


@pytest.fixture(autouse=True)
def blobs(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return lambda: list(tmp_path.glob("archives/*"))


def built(release):
    Job.objects.filter(id=release.job_id).update(status="succeeded")
    release.job.refresh_from_db()
    lifecycle.job_ended.send(Job, job=release.job)
    release.refresh_from_db()
    return release


def refusal(*arguments, **options):
    with pytest.raises(HubError) as raised:
        publish(*arguments, **options)
    return raised.value


def may_download(user, file):
    return installer(user).get(f"/pypi/acme/files/{file.filename}").status_code == 200


@pytest.mark.parametrize("file", [FOLDER, wheel(files=SERVER), sdist()], ids=lambda file: file[0])
def test_the_same_bytes_again_succeed_and_store_nothing(team, blobs, file):
    first = publish(team.writer, file)
    used = storage.used_bytes(team.organisation)
    assert publish(team.owner, file) == first
    assert (len(blobs()), storage.used_bytes(team.organisation)) == (1, used)
    # A library needs no build, and so is published already.
    logged = ["published"] * (first.status == Release.Status.LIBRARY)
    assert [event.action for event in team.organisation.events.all()] == logged


def test_a_release_is_logged_as_published_only_once_it_is_built(team):
    lifecycle.cancel(publish(team.writer, FOLDER).job)
    assert not team.organisation.events.exists()
    release = built(publish(team.writer, FOLDER))
    logged = team.organisation.events.values_list("user", "action", "subject")
    assert list(logged) == [(team.writer.id, "published", str(release))]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FOLDER, OTHER_FOLDER),
        (FOLDER, wheel(files=SERVER)),
        (wheel(), FOLDER),
        (wheel(), wheel(files=SERVER)),
        (wheel(), wheel(version="1.0.0")),
        (wheel(), wheel(tag="py2.py3-none-any")),
        (wheel(), wheel(tag="1-py3-none-any")),
        (sdist(), sdist(files=SERVER)),
        (wheel(files=SERVER), sdist(files={"kit/server.py": "# Another."})),
    ],
)
def test_other_bytes_under_a_used_version_are_refused(team, blobs, first, second):
    publish(team.writer, first, version="1.0")
    error = refusal(team.writer, second, version="1.0")
    assert (error.status, error.hint) == (409, "Publish these as version 1.0.1.")
    assert len(blobs()) == 1


@pytest.mark.parametrize(("rival", "winners"), [(FOLDER, 2), (OTHER_FOLDER, 1)])
def test_a_race_leaves_one_release_and_one_blob(
    transactional_db, blobs, monkeypatch, rival, winners
):
    writer, both_admitted, save = rows.team().writer, threading.Barrier(2), default_storage.save

    def save_together(*arguments):
        both_admitted.wait(30)
        return save(*arguments)

    def race(file):
        try:
            return publish(writer, file).id
        except HubError as error:
            return error.status
        finally:
            connection.close()

    monkeypatch.setattr(default_storage, "save", save_together)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(race, [FOLDER, rival]))
    release = Release.objects.get()
    assert (outcomes.count(release.id), outcomes.count(409)) == (winners, 2 - winners)
    assert [str(blob) for blob in blobs()] == [release.archive.path]


def test_a_commit_whose_reply_is_lost_keeps_its_blob(transactional_db, blobs, monkeypatch):
    writer, commit = rows.team().writer, connection.commit

    def commit_unheard():
        commit()
        raise OperationalError("server closed the connection unexpectedly")

    with monkeypatch.context() as patch, pytest.raises(OperationalError):
        patch.setattr(connection, "commit", commit_unheard)
        publish(writer, FOLDER)
    release = publish(writer, FOLDER)
    assert [str(blob) for blob in blobs()] == [release.archive.path]


def test_a_spare_blob_that_cannot_be_deleted_does_not_change_the_answer(team, monkeypatch):
    def delete(name):
        raise StorageUnavailable("it does not answer")

    first = publish(team.writer, FOLDER)
    monkeypatch.setattr(default_storage, "delete", delete)
    assert publish(team.writer, FOLDER) == first


def test_a_blob_is_on_the_disk_before_a_row_names_it(team, monkeypatch, tmp_path):
    synced = set()

    def note(fd):
        if not Release.objects.exists():
            synced.add(os.fstat(fd).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    blob = Path(publish(team.writer, FOLDER).archive.path)
    assert synced >= {path.stat().st_ino for path in (blob, blob.parent, tmp_path)}


def test_the_database_holds_versions_and_files_unique(team):
    release = publish(team.writer, sdist())
    file = Distribution.objects.get()
    file.id, file.filename = None, "kit-1.0.0.tar.gz"
    release.id = uuid.uuid4()
    release.job = Job.objects.create(created_by=team.writer, owner=team.organisation)
    for twin in (file, release):
        with pytest.raises(IntegrityError, match=r"(?i)unique"), transaction.atomic():
            twin.save(force_insert=True)


def test_a_release_that_was_played_or_has_files_cannot_be_deleted(team):
    rows.episode(team.reader, played := rows.release(team.writer))
    Environment.objects.update(latest=None)
    for release in (played, publish(team.writer, wheel())):
        with pytest.raises(ProtectedError):
            release.delete()


def test_a_failed_folder_gives_up_its_version_and_its_space(
    team, blobs, django_capture_on_commit_callbacks
):
    lifecycle.cancel(publish(team.writer, FOLDER).job)
    assert storage.used_bytes(team.organisation) == len(FOLDER.content)
    with django_capture_on_commit_callbacks(execute=True):
        release = publish(team.writer, OTHER_FOLDER)
    assert [str(blob) for blob in blobs()] == [release.archive.path]


def test_a_failed_wheel_keeps_its_filename_stays_installable_and_can_be_retried(team, blobs):
    lifecycle.cancel(publish(team.writer, file := wheel(files=SERVER)).job)
    assert refusal(team.writer, wheel()).status == 409
    assert refusal(team.writer, FOLDER, version="1.0").status == 409
    assert may_download(team.reader, file)
    again = publish(team.writer, file)
    assert (again.status, again.job.status, again.distributions.count()) == (
        "building",
        "queued",
        1,
    )
    assert [str(blob) for blob in blobs()] == [again.archive.path]


def test_a_library_needs_no_build(team):
    release = publish(team.writer, wheel(files={"examples/server.py": ""}))
    assert (release.status, release.job.status) == ("library", "succeeded")
    assert "holds no environment" in release.job.log_after()[0]
    assert Release.objects.visible_to(team.reader).get() == release
    assert refusal(team.writer, wheel(), "acme/renamed").code == "no_entry"


@pytest.mark.parametrize("order", [1, -1], ids=["wheel first", "sdist first"])
def test_a_wheel_and_its_sdist_make_one_release_from_the_wheel(team, order):
    files = [wheel(files=SERVER), sdist(files=SERVER)]
    for file in files[::order]:
        publish(team.writer, file)
    assert Release.objects.get().archive.read() == files[0].content
    assert Job.objects.filter(status="queued").count() == 1
    assert all(may_download(None, file) for file in files)


@pytest.mark.parametrize("order", [1, -1], ids=["wheel first", "sdist first"])
def test_private_fields_that_only_the_sdist_declares_are_never_open(team, order):
    files = [wheel(files=SERVER), sdist(files=HIDING)]
    for file in files[::order]:
        publish(team.writer, file)
        assert not any(may_download(user, f) for user in (team.reader, None) for f in files)
    release = built(Release.objects.get())
    assert (release.manifest.tasks.private, release.archive.read()) == (
        ["answer"],
        files[1].content,
    )
    assert [may_download(team.reader, file) for file in files] == [False, False]
    assert [may_download(team.writer, file) for file in files] == [True, True]


def test_a_second_file_cannot_take_a_rule_away(team):
    publish(team.writer, wheel(files=SERVER | {"kit/rollyard.toml": "tasks.held_out = ['test']"}))
    rules = publish(team.writer, sdist(files=HIDING)).manifest.tasks
    assert (rules.private, rules.held_out) == (["answer"], ["test"])


def test_a_built_release_takes_its_sdist_unchanged_and_no_further_wheel(team):
    release = built(publish(team.writer, wheel(files=SERVER)))
    later = publish(team.writer, sdist(files=SERVER | {"rollyard.toml": "harness.max_steps = 1"}))
    assert (later, later.manifest, later.distributions.count()) == (release, release.manifest, 2)
    other = wheel(files=SERVER, tag="cp311-abi3-linux_x86_64")
    assert "takes no further wheel" in refusal(team.writer, other).detail


def test_a_version_takes_further_files_for_fourteen_days(team):
    publish(team.writer, wheel(tag="cp311-abi3-linux_x86_64"))
    assert publish(team.writer, wheel(tag="cp311-abi3-win_amd64")).distributions.count() == 2
    Distribution.objects.update(created_at=timezone.now() - timedelta(days=14, minutes=1))
    assert "over 14 days old" in refusal(team.writer, sdist()).detail
    assert publish(team.writer, wheel(tag="cp311-abi3-win_amd64")).distributions.count() == 2


def test_a_built_wheel_that_shows_what_its_sdist_hides_is_quarantined(team):
    release = built(publish(team.writer, file := wheel(files=SERVER)))
    rows.episode(team.reader, release)
    assert may_download(None, file)
    assert "is now quarantined" in refusal(team.writer, sdist(files=HIDING)).hint
    assert not may_download(team.writer, file)
    assert not Release.objects.visible_to(team.reader).exists()
    with pytest.raises(HubError, match="acme/kit@1"):
        lookup.find_ready_release(team.writer, Reference.parse("acme/kit@1.0"))
    assert "is quarantined" in refusal(team.writer, file).detail
    assert team.organisation.events.first().action == "quarantined"


def test_a_mistake_in_the_sdists_manifest_does_not_leave_its_wheel_open(team):
    publish(team.writer, file := wheel(files=SERVER))
    misspelt = SERVER | {"rollyard.toml": "tasks.privat = ['answer']"}
    assert "the nearest is 'private'" in refusal(team.writer, sdist(files=misspelt)).detail
    assert (Release.objects.get().quarantined, may_download(team.reader, file)) == (True, False)


def test_names_that_pip_would_confuse_are_refused_only_where_pip_sees_them(team):
    publish(team.writer, wheel("toolkit"))
    for name in ("math", "rollyard", "t00lkit"):
        assert refusal(team.writer, wheel(name, files=SERVER)).code == "bad_name"
        assert publish(team.writer, FOLDER, f"acme/{name}").status == "building"
    renamed = publish(team.writer, wheel("math", files=SERVER), "acme/sums")
    assert (str(renamed), renamed.distributions.count()) == ("acme/sums@1.0", 0)
    assert "not in the index" in renamed.job.log_after()[0]
    assert publish(team.writer, wheel("t00lkit"), "").environment.owner == team.writer.owner


@pytest.mark.parametrize(
    ("name", "version", "code"),
    [
        ("acme/a\0b", "", "bad_name"),
        ("acme/" + "n" * 65, "", "bad_name"),
        ("a\0\ud800/kit", "", "forbidden"),
        ("acme/kit", "1.0+local", "bad_version"),
        ("acme/kit", "1" * 5000, "bad_version"),
        ("acme/kit", "1.0" + " " * 100 + "x", "bad_version"),
    ],
    ids=range(6),
)
def test_bad_names_and_versions_are_refused(team, name, version, code):
    assert refusal(team.writer, FOLDER, name, version).code == code


def test_a_nul_in_the_texts_is_dropped(team):
    release = publish(team.writer, wheel(more="Summary: a\0b\n\nc\0d"))
    assert (release.description, release.readme) == ("ab", "cd")


def test_only_a_writer_with_the_scope_publishes_and_nothing_is_stored_before(team, blobs):
    team.writer.scopes = frozenset([Scope.READ, Scope.PLAY])
    codes = [refusal(user, FOLDER).code for user in (team.reader, team.outsider, team.writer)]
    assert codes == ["forbidden", "forbidden", "insufficient_scope"]
    assert (blobs(), Environment.objects.count()) == ([], 0)


def test_the_quota_counts_uploads_and_unpacked_files(team, blobs, monkeypatch):
    release, file = publish(team.writer, FOLDER, "acme/folder"), wheel()
    publish(team.writer, FOLDER, "mine")
    used = len(FOLDER.content) + release.size
    assert storage.used_bytes(team.organisation) == used
    monkeypatch.setattr(quotas, "storage_bytes", lambda owner: used + len(file.content))
    publish(team.writer, file)
    monkeypatch.setattr(default_storage, "save", lambda *_: pytest.fail("It was stored first."))
    error = refusal(team.writer, sdist())
    assert (error.status, error.code, len(blobs())) == (413, "storage_quota", 3)


def test_an_owner_over_its_quota_can_still_repeat_an_upload(team):
    release = publish(team.writer, FOLDER)
    team.organisation.storage_quota_mb = 0
    team.organisation.save()
    assert publish(team.writer, FOLDER) == release
    assert refusal(team.writer, FOLDER, version="2").code == "storage_quota"


def test_new_environments_are_rate_limited_for_each_user(team, monkeypatch):
    monkeypatch.setattr(slots, "NEW_ENVIRONMENTS_AN_HOUR", 2)
    for name, version in [("acme/a", "1"), ("acme/a", "2"), ("b", "1"), ("b", "2")]:
        publish(team.writer, FOLDER, name, version)
    assert refusal(team.writer, FOLDER, "acme/c").status == 429
    publish(team.owner, FOLDER, "acme/c")
    Environment.objects.update(created_at=timezone.now() - timedelta(minutes=61))
    assert publish(team.writer, FOLDER, "acme/d")


def test_a_name_skips_a_yanked_release_and_a_pinned_one_stays(team):
    def means(reference):
        return lookup.find_ready_release(team.reader, Reference.parse(reference)).version

    for version in ("1.0", "2.0"):
        rows.release(team.writer, version=version)
    client, path = rows.program(team.writer), "/api/v1/environments/acme/quiz/releases/2/yank"
    reply = client.post(path, {"reason": "Wrong\nanswers."}, "application/json").json()
    assert (reply["version"], reply["yank_reason"]) == ("2.0", "Wrong answers.")
    assert (means("acme/quiz"), means("acme/quiz@2.0")) == ("1.0", "2.0")
    assert client.delete(path).json()["yanked_at"] is None
    assert means("acme/quiz") == "2.0"
    assert [event.action for event in team.organisation.events.all()[:2]] == ["unyanked", "yanked"]


def test_a_yank_needs_a_writer_and_a_reason(team):
    rows.release(team.writer, private=True)
    path, reason = "/api/v1/environments/acme/quiz/releases/1.0/yank", {"reason": "Wrong."}
    clients = [
        *(installer(None), rows.program(team.outsider)),
        *(rows.program(team.reader), rows.program(team.writer, [Scope.READ])),
    ]
    assert [client.post(path, reason).status_code for client in clients] == [401, 404, 403, 403]
    assert [client.delete(path).status_code for client in clients] == [401, 404, 403, 403]
    for body in ({}, {"reason": " "}, {"reason": "x" * 501}, {"reason": "\ud800"}, []):
        assert rows.program(team.writer).post(path, body, "application/json").status_code == 422
    assert Release.objects.get().yanked_at is None
