"""`python worker.py FOLDER` holds a device and runs a family on it, as a job's worker does."""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

import django

django.setup()

from django.conf import settings  # noqa: E402

from training.runs.launch import workplaces  # noqa: E402
from training.runs.launch.processes import Processes, Program  # noqa: E402

settings.DATA_DIR = settings.RUN_DIR = folder = Path(sys.argv[1])
command = [sys.executable, "-IS", str(Path(__file__).with_name("family.py")), str(folder / "pids")]
lease = SimpleNamespace(mask=str, log=print)
with workplaces.opened() as place, Processes(place, lease) as processes:
    place.take(["node/gpu/0"], sys.exit)
    processes.start(Program("family", command, {}))
    for _ in range(120):
        processes.reassure()
        time.sleep(1)
