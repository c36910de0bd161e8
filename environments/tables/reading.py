"""Have a table read in a process of its own, for a preview or for a build."""

import logging
import os
import selectors
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import msgspec
from django.conf import settings

from environments.manifest import Manifest
from environments.tables.reports import Problem, Progress, Report, Request
from jobs.leases import Lease
from rollyard import HubError

logger = logging.getLogger(__name__)

MEMORY_MB = 2048
PREVIEW_SECONDS = 60

_previews = threading.BoundedSemaphore(2)
_decoder = msgspec.json.Decoder(Progress | Report)


def preview(file: Path, manifest: Manifest) -> Report:
    if not _previews.acquire(timeout=PREVIEW_SECONDS):
        raise HubError(503, "busy", "The hub is reading other tables.", "Try again in a minute.")
    try:
        return _read(Request(str(file.parent), manifest, MEMORY_MB, PREVIEW_SECONDS))
    finally:
        _previews.release()


def write_tasks(folder: Path, manifest: Manifest, target: Path, lease: Lease) -> Report:
    seconds, largest = int(settings.BUILD_SECONDS) + 1, settings.LARGEST_RELEASE_BYTES
    request = Request(str(folder), manifest, MEMORY_MB, seconds, str(target), largest)
    return _read(request, lease.log, lease.check)


def _read(
    request: Request,
    log: Callable[[str], None] = lambda line: None,
    check: Callable[[], None] = lambda: None,
) -> Report:
    with tempfile.TemporaryFile(dir=settings.SCRATCH_DIR) as input:
        input.write(msgspec.json.encode(request))
        input.seek(0)
        command = [sys.executable, "-P", "-m", "environments.tables.reader"]
        process = subprocess.Popen(command, stdin=input, stdout=subprocess.PIPE, env=_variables())
    with process:
        assert process.stdout
        try:
            for line in _lines(process.stdout, request.seconds, check):
                match _decoder.decode(line):
                    case Progress(rows):
                        log(f"{rows:,} rows")
                    case Report() as report:
                        return report
        finally:
            process.kill()
    logger.warning("The reader of a table ended with status %s", process.returncode)
    limits = f"{request.memory_mb} MB and {request.seconds} seconds"
    return Report(request.manifest, Problem(f"The table could not be read within {limits}."))


def _lines(pipe: IO[bytes], seconds: float, check: Callable[[], None]) -> Iterator[bytes]:
    deadline, unfinished = time.monotonic() + seconds, b""
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            check()
            if selector.select(0.2):
                if not (chunk := os.read(pipe.fileno(), 1024 * 1024)):
                    return
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield from lines


def _variables() -> dict[str, str]:
    """None of the hub's own, which hold its secrets."""
    return {
        "PYTHONPATH": str(settings.BASE_DIR),
        "PYTHONUTF8": "1",
        "PYTHONWARNINGS": "ignore",
        "TMPDIR": str(settings.SCRATCH_DIR),
        # Arrow's own allocator, and each thread of NumPy's, reserve more than the limit allows.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "OPENBLAS_NUM_THREADS": "1",
    }
