import contextlib
import hashlib
import os
import subprocess
import sys
import tracemalloc
import zipfile

import pytest
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from environments.outages import StorageUnavailable
from hub.backing.bucket import BucketStorage
from tests import rows
from tests.hubs import ROLLYARD, eventually, free_port
from tests.storage.relay import HANGING, Relay
from tests.training.runs import staged
from training.runs.checkpoints import downloading, keeping, storing
from training.runs.requests import NewCheckpoint

pytestmark = pytest.mark.services

MB = 1024 * 1024


@pytest.fixture(scope="module")
def variables(s3):
    return s3.variables()


@pytest.fixture
def relay(s3):
    with contextlib.closing(Relay(s3.port)) as running:
        yield running


@pytest.fixture
def connect(variables, relay, monkeypatch):
    def connect(timeout=20, location="", **changed):
        wanted = variables | {"AWS_ENDPOINT_URL": relay.url} | changed
        for name, value in wanted.items():
            monkeypatch.setenv(name, value)
        bucket = wanted["AWS_STORAGE_BUCKET_NAME"]
        return BucketStorage(timeout, bucket_name=bucket, location=location)

    return connect


def test_a_checkpoint_goes_up_and_comes_down_in_little_memory(connect, team, tmp_path, monkeypatch):
    monkeypatch.setattr(default_storage, "_wrapped", bucket := connect())
    staged.add_worker()
    wanted = {"environments": [str(rows.release(team.writer))], "base": staged.base(tmp_path)}
    staged.Trainer.of(run := staged.run(team.writer, **wanted))
    run.job.refresh_from_db()
    block, digest = os.urandom(MB), hashlib.sha256()
    with (tmp_path / "large").open("w+b") as file:
        file.writelines([block] * 96)
        file.seek(0)
        tracemalloc.start()
        try:
            arrived = storing.receive(run, 0, "model.safetensors", file, 96 * MB)
            upload = storing.complete(run, NewCheckpoint(0, [arrived])).uploads.get()
            with (tmp_path / "all.zip").open("wb") as whole:
                whole.writelines(downloading._zipped("all", [upload]))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    digest.update(zipfile.Path(tmp_path / "all.zip", "all/model.safetensors").read_bytes())
    assert digest.hexdigest() == arrived.sha256 == hashlib.sha256(block * 96).hexdigest()
    assert peak < 40 * MB
    keeping.remove(run.checkpoints.all())
    keeping.sweep()
    assert not bucket.exists(upload.path)


def test_a_large_file_goes_both_ways_in_little_memory(connect, tmp_path):
    storage, block = connect(), os.urandom(MB)
    assert storage.problem() is None
    with (tmp_path / "large").open("w+b") as file:
        file.writelines([block] * 96)
        tracemalloc.start()
        try:
            name = storage.save("large", File(file))
            with storage.open(name) as stored:
                digest = hashlib.file_digest(stored.file, "sha256").digest()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert digest == hashlib.sha256(block * 96).digest()
    assert peak < 40 * MB


def test_a_download_seeks_and_outlives_a_broken_connection(connect, relay):
    storage, content = connect(), os.urandom(3 * MB)
    name = storage.save("cut", ContentFile(content))
    relay.cut_after = MB
    with storage.open(name) as stored:
        assert b"".join(stored.chunks()) == content
        assert relay.cut_after is None
        stored.seek(-MB, os.SEEK_END)
        assert (stored.size, stored.read(10)) == (3 * MB, content[-MB:][:10])


def test_files_lie_under_the_prefix_and_have_no_address(connect, s3, variables):
    storage = connect(location="team/hub")
    name = storage.save("archives/one", ContentFile(b""))
    listed = s3.client().list_objects_v2(Bucket=variables["AWS_STORAGE_BUCKET_NAME"], Prefix="team")
    assert [entry["Key"] for entry in listed["Contents"]] == ["team/hub/archives/one"]
    assert (storage.listdir("archives"), storage.open(name).read()) == (([], ["one"]), b"")
    with pytest.raises(NotImplementedError):
        storage.url(name)
    storage.delete(name)
    with pytest.raises(FileNotFoundError):
        storage.open(name)


@pytest.mark.parametrize(
    ("changed", "cause", "remedy"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "refuses the hub's credentials", "ACCESS_KEY"),
        ({"AWS_STORAGE_BUCKET_NAME": "absent"}, "bucket does not exist", "Create it"),
        ({"AWS_ENDPOINT_URL": "closed"}, "cannot be reached", "AWS_ENDPOINT_URL"),
    ],
)
def test_a_bucket_that_cannot_be_used_says_why(connect, changed, cause, remedy):
    if "AWS_ENDPOINT_URL" in changed:
        changed = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    storage = connect(**changed)
    assert cause in storage.problem() and remedy in storage.problem()
    with pytest.raises(StorageUnavailable, match=cause):
        storage.open("anything")


def test_while_it_hangs_callers_are_refused_without_asking_it(connect, relay):
    storage = connect(timeout=0.5)
    with relay.outage(HANGING):
        with pytest.raises(StorageUnavailable, match="does not answer"):
            storage.open("anything")
        with pytest.raises(StorageUnavailable, match="does not answer"):
            storage.save("anything", ContentFile(b""))
        assert len(relay.sockets) == 2  # The first request, and its one retry.
    eventually(lambda: storage.problem() is None)


def test_a_hub_does_not_start_on_such_a_bucket(variables, tmp_path):
    wrong = variables | {"AWS_SECRET_ACCESS_KEY": "wrong", "XDG_CONFIG_HOME": str(tmp_path)}
    command = [ROLLYARD, "up", "--data", tmp_path, "--port", str(free_port()), "--no-examples"]
    ended = subprocess.run(
        command, env=os.environ | wrong, capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
    assert f"{variables['AWS_STORAGE_BUCKET_NAME']!r} at http://127.0.0.1" in ended.stderr


def test_a_hub_with_no_bucket_does_not_import_boto3(tmp_path):
    program = (
        "import sys, hub.asgi, hub.urls, hub.backing.storage as storage\n"
        "print(storage.problem(), 'botocore' in sys.modules)"
    )
    own = os.environ | {"ROLLYARD_DATA": str(tmp_path), "DJANGO_SETTINGS_MODULE": "hub.settings"}
    assert subprocess.check_output([sys.executable, "-c", program], env=own) == b"None False\n"
