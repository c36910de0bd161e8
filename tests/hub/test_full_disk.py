"""A real file system runs out of room under a hub."""

import contextlib
import errno
import os
import subprocess

import pytest

from tests import programs
from tests.hubs import FIXTURES, Hub, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=500m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        programs.missing("Mounting a small file system takes root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def filled(disk, leaving):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - leaving)
    yield
    filler.unlink()


def test_a_full_disk_refuses_steps_and_then_the_episode_goes_on_whole(disk):
    with Hub(disk, ROLLYARD_DISK_RESERVE_MB="8") as hub:
        episode = hub.admin.start(hub.admin.publish(FIXTURES / "workbench"))
        assert episode.say("count") == "1"

        # Nearly full: the step is not run at all.
        with filled(disk, leaving=4 * 2**20):
            eventually(lambda: "new steps are refused" in hub.log.read_text())
            refusal = episode.post(seq=1, tool="count")
            assert (refusal.status_code, refusal.json()["code"]) == (503, "cannot_store")
            assert episode.read()["steps"] == 1
        eventually(lambda: episode.post(seq=1, tool="echo", input={"text": "other"}).is_success)

        # The step runs, and its reply takes the last byte.
        step = {"seq": 2, "tool": "python", "input": {"source": "result = 'x' * 15_000_000"}}
        with filled(disk, leaving=10 * 2**20):
            refusal = episode.post(**step)
            assert (refusal.status_code, "disk is full" in refusal.text) == (503, True)
            assert episode.read()["steps"] == 2
        eventually(lambda: episode.post(**step).is_success)
        episode.seq = 3
        assert (episode.say("count"), episode.read()["steps"]) == ("2", 4)
        assert "The journal is storing again" in hub.log.read_text()
        assert hub.query("PRAGMA integrity_check") == [("ok",)]
