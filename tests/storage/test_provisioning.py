"""A hub with nothing but its database and its stored files, as a new node or a restore has."""

import contextlib
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import packages, programs
from tests.hubs import Hub, eventually

pytestmark = pytest.mark.slow

BULK = 3_000_000
READS_ITS_DATA = "open('data/word.txt').read()"


@pytest.fixture(scope="module")
def own_hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("provisioning")
    (spool := folder / "spool").mkdir()
    with Hub(folder / "hub", TMPDIR=str(spool)) as hub:
        files = {"data/word.txt": "kept", "data/bulk": os.urandom(BULK)}
        hub.admin.publish(packages.write(folder / "tiny", files, answer=READS_ITS_DATA))
        yield hub


@pytest.fixture
def bare(own_hub):
    """Its template is stopped, and its copies are gone."""
    for running in own_hub.admin.get("episodes?status=running")["results"]:  # Or it is rebuilt.
        own_hub.admin.http.post(f"/api/v1/episodes/{running['id']}/close").raise_for_status()
    own_hub.stop()
    for kind in ("releases", "builds"):
        shutil.rmtree(own_hub.data / kind, ignore_errors=True)
    return own_hub.start()


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir(exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", folder]).returncode:
        programs.missing("Only root can mount a small disk")
    try:
        yield
        eventually(lambda: shutil.disk_usage(folder).used == size_of_tallies(folder))
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def size_of_tallies(folder):
    """A gateway writes its counters to the scratch folder each second."""
    return sum(path.stat().st_blocks * 512 for path in folder.glob("tallies/*"))


def assert_full(response):
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1"), response.text
    assert "disk of the hub's is full" in response.text


def try_start(hub):
    wanted = {"environment": "admin/tiny", "split": "train", "index": 0}
    return hub.admin.http.post("/api/v1/episodes", json=wanted)


def test_a_release_is_unpacked_and_installed_on_first_use(bare):
    with ThreadPoolExecutor(4) as pool:
        episodes = list(pool.map(bare.admin.start, ["admin/tiny"] * 4))

    assert [episode.say("go") for episode in episodes] == ["kept"] * 4
    assert [len(list((bare.data / kind).iterdir())) for kind in ("releases", "builds")] == [1, 1]


def test_a_node_refuses_what_it_cannot_install_as_it_was_built_and_fails_no_episode(bare):
    ((python, lock),) = bare.query("SELECT python, lock FROM environments_build")
    episodes = bare.query("SELECT id FROM episodes_episode")

    def set_build(python, lock):
        bare.query("UPDATE environments_build SET python = ?, lock = ?", python, lock)

    name, version, platform = python.split("-", 2)
    for other in (f"{name}-3.9.2-{platform}", f"{name}-{version}-linux-riscv64"):
        set_build(other, lock)
        refusal = try_start(bare)
        assert (refusal.status_code, f"built for {other}" in refusal.text) == (503, True)

    set_build(python, re.sub("sha256:.{8}", "sha256:00000000", lock))
    refusal = try_start(bare)
    assert (refusal.status_code, "could not install" in refusal.text) == (503, True)
    assert "Hash mismatch" in bare.log.read_text()
    assert "sha256:00000000" not in bare.log.read_text()
    assert list((bare.data / "builds").iterdir()) == []
    assert bare.query("SELECT id FROM episodes_episode") == episodes

    set_build(f"{name}-{version.rpartition('.')[0]}.99-{platform}", lock)
    assert bare.admin.start("admin/tiny").say("go") == "kept"


@pytest.mark.services
@pytest.mark.parametrize("full", ["../../spool", "scratch", "files/archives"])
def test_an_upload_to_a_full_disk_is_refused_and_leaves_nothing(own_hub, full):
    package = packages.zipped({"server.py": packages.server(), "bulk": os.urandom(BULK)})
    with small_disk(own_hub.data / full):
        upload = {"files": {"file": ("large.zip", package)}, "data": {"name": "large"}}
        assert_full(own_hub.admin.http.post("/api/v1/releases", **upload))
    assert len(own_hub.query("SELECT id FROM environments_release")) == 1


@pytest.mark.services
def test_so_is_a_fetch_which_works_once_there_is_room(bare):
    archive = "/api/v1/environments/admin/tiny/archive"
    with small_disk(bare.data / "releases"), small_disk(bare.data / "packs"):
        assert_full(try_start(bare))
        assert_full(bare.admin.http.get(archive))
    assert bare.admin.start("admin/tiny").say("go") == "kept"
    assert len(bare.admin.http.get(archive).content) > BULK
