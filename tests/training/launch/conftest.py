import json
import sys
import threading
from pathlib import Path

import psutil
import pytest
from django.db import connection

from inference.models import Model
from jobs import lifecycle
from tests.hubs import alive, eventually
from tests.training.queue import yard
from training.runs.launch import engines, trainers, vllm, watching
from training.runs.models import Run

STANDIN = str(Path(__file__).with_name("standin.py"))


class Launched:
    """The real job, in a thread of its own, with stand-ins for its engine and its trainer."""

    def __init__(self, run, notes):
        self.run, self.job, self.notes = run, run.job, notes
        self.thread = threading.Thread(target=self._work)

    def _work(self):
        try:
            lifecycle._run(self.job.id)
        finally:
            connection.close()

    def given(self, name):
        self.pids(name)
        return json.loads((self.notes / f"{name}.json").read_text())

    def pids(self, name):
        eventually((file := self.notes / f"{name}.pids").exists)
        return [int(pid) for pid in file.read_text().split()]

    def process(self, name):
        return psutil.Process(self.pids(name)[0])

    def ended(self):
        """The job. However it ended, it has left nothing."""
        self.thread.join(120)
        assert not self.thread.is_alive()
        pids = [int(pid) for file in self.notes.glob("*.pids") for pid in file.read_text().split()]
        assert not alive(each for each in psutil.process_iter() if each.pid in pids)
        assert not list(self.notes.glob("training/*"))
        assert not yard.held()
        self.job.refresh_from_db()
        return self.job

    @property
    def log(self):
        return self.job.log_after()[0]


@pytest.fixture
def base(tmp_path):
    (folder := tmp_path / "base").mkdir()
    for name in "config.json", "model.safetensors", "modeling.py", "pytorch_model.bin":
        (folder / name).write_text("{}")
    return folder


@pytest.fixture
def launch(transactional_db, team, base, tmp_path, settings, monkeypatch):
    """Each stand-in is given as the code that it runs."""
    settings.DATA_DIR = settings.RUN_DIR = tmp_path
    monkeypatch.setattr(watching, "ROUND_SECONDS", 0.02)
    started = []

    def replace(module, function, code):
        def standing_in(*arguments):
            program = real(*arguments)
            start = [sys.executable, "-uIS", STANDIN, str(tmp_path), program.name, code]
            return program._replace(command=start + program.command)

        real = getattr(module, function)
        monkeypatch.setattr(module, function, standing_in)

    def launch(trainer="time.sleep(120)", engine="serve()", plan=None, **fields):
        replace(engines, "builtin", engine)
        replace(vllm, "program", engine)
        replace(trainers, "program", trainer)
        yard.worker(settings.NODE_NAME, gpus=4, slots=2)
        run = yard.run(team.writer, **fields)
        model = Model.objects.create(owner=run.owner, created_by=team.writer, name="policy")
        Run.objects.filter(id=run.id).update(base=str(base), model=model, settings=plan or {})
        assert yard.standing(run) == [settings.NODE_NAME]
        started.append(Launched(Run.objects.get(id=run.id), tmp_path))
        started[-1].thread.start()
        return started[-1]

    yield launch
    for each in started:
        lifecycle.cancel(each.job)
        each.thread.join(120)
