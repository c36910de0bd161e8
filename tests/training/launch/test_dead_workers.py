import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.hubs import ROOT, alive, eventually
from training.runs.launch import workplaces

pytestmark = pytest.mark.slow


class Taken(Exception):
    pass


def refuse():
    raise Taken


@pytest.fixture
def worker(tmp_path, settings):
    """With the processes of its job, as `family`."""
    settings.DATA_DIR = settings.RUN_DIR = tmp_path
    variables = {"DJANGO_SETTINGS_MODULE": "hub.settings", "PYTHONPATH": f"{ROOT}:{ROOT}/sdk"}
    command = [sys.executable, Path(__file__).with_name("worker.py"), tmp_path]
    with subprocess.Popen(command, env=os.environ | variables) as process:
        eventually((file := tmp_path / "pids").exists, 100)
        process.family = [psutil.Process(int(pid)) for pid in file.read_text().split()]
        yield process
        process.kill()


def folders(tmp_path):
    return list(tmp_path.glob("training/*"))


def test_a_killed_workers_device_is_free_only_once_its_processes_have_ended(worker, tmp_path):
    workplaces.sweep()
    assert len(alive(worker.family)) == 3 and folders(tmp_path)
    (keeper := worker.family[0].parent()).suspend()
    try:
        worker.kill()
        worker.wait()
        with pytest.raises(Taken), workplaces.opened() as place:
            place.take(["node/gpu/0"], refuse)
    finally:
        keeper.resume()
    eventually(lambda: not alive([keeper]))
    assert not alive(worker.family)
    workplaces.sweep()
    assert not folders(tmp_path)


def test_with_its_keeper_killed_too_the_next_job_on_the_device_clears_up(worker, tmp_path):
    (keeper := worker.family[0].parent()).suspend()
    worker.kill()
    worker.wait()
    keeper.kill()
    eventually(lambda: not alive([keeper]))
    assert len(alive(worker.family)) == 3
    with workplaces.opened() as place:
        place.take(["node/gpu/0"], refuse)
        eventually(lambda: not alive(worker.family), 5)
        assert folders(tmp_path) == [place.folder]
