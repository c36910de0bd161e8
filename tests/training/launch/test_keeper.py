import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.hubs import eventually
from tests.training.launch import family
from training.runs.launch import keeper


@pytest.fixture
def keep(tmp_path):
    """Gives a keeper, and the ids of its command and of that one's descendants."""

    def keep(silence=100):
        command = [sys.executable, "-IS", family.__file__, file := tmp_path / "pids"]
        kept = [sys.executable, "-IS", keeper.__file__, str(silence), *command]
        process = subprocess.Popen(kept, stdin=subprocess.PIPE, bufsize=0)
        eventually(lambda: file.exists() or not process.stdin.write(b"."))
        return process, [int(pid) for pid in file.read_text().split()]

    return keep


@pytest.mark.parametrize("end", [lambda kept: kept.stdin.close(), subprocess.Popen.terminate])
def test_a_keeper_that_is_stopped_leaves_no_descendant(keep, end):
    kept, pids = keep()
    assert all(map(psutil.pid_exists, pids))
    end(kept)
    assert kept.wait(60) == keeper.INTERRUPTED
    assert not any(map(psutil.pid_exists, pids))


def test_so_does_one_that_hears_nothing_more(keep):
    kept, pids = keep(silence=2)
    assert kept.wait(60) == keeper.INTERRUPTED
    assert not any(map(psutil.pid_exists, pids))


def test_a_command_that_ends_takes_its_descendants_along(keep):
    kept, pids = keep()
    psutil.Process(pids[0]).kill()
    assert kept.wait(60) == 128 + signal.SIGKILL
    assert not any(map(psutil.pid_exists, pids))


def test_the_kernel_is_asked_to_kill_the_command_before_the_hub(keep):
    kept, pids = keep()
    with kept:
        assert {Path(f"/proc/{pid}/oom_score_adj").read_text() for pid in pids} == {"1000\n"}
