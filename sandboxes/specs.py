"""What a sandbox should hold, in terms that every back end understands."""

import sys
from pathlib import Path

from django.conf import settings
from msgspec import Struct

from sandboxes.runner.orders import Orders

VENV = "/venv"
DATA = "/orwd_data"
RUNNER = "/rollyard/runner"

# The interpreter under the hub's own virtual environment, whose packages stay outside.
BASE_PYTHON = str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
# What stands for it in a container.
IMAGE_PYTHON = "python3"

VARIABLES = {
    "PATH": f"{VENV}/bin:/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONNOUSERSITE": "1",
    "PYTHONUNBUFFERED": "1",
    # Native thread pools do not survive a fork.
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}


class Mount(Struct, frozen=True):
    source: str
    target: str
    writable: bool = False


class Spec(Struct):
    orders: Orders
    python: str = BASE_PYTHON
    mounts: list[Mount] = []
    variables: dict[str, str] = {}
    directory: str = "/"
    network: bool = False
    # The executable, or a link to it, of a Python that is needed besides the hub's own.
    interpreter: str = ""
    # A container image to run in, in place of the host's system folders.
    image: str = ""
    # More empty folders that can be written to. Only a container has them.
    scratch: list[str] = []
    # The id of the release whose files the mounts name, which a node may have yet to fetch.
    release: str = ""


def command_orders(*command: str) -> Orders:
    return Orders("command", settings.BUILD_MEMORY_MB, command=list(command))


def release_orders(format: str, entry: str, *, serve: bool, preload: bool = True) -> Orders:
    return Orders(
        "serve" if serve else "describe",
        settings.BUILD_MEMORY_MB,
        format=format,
        entry=entry,
        preload=preload,
        episode_memory_mb=settings.EPISODE_MEMORY_MB,
        disk_mb=settings.EPISODE_DISK_MB,
        processes=settings.EPISODE_PROCESSES,
        output_bytes=settings.EPISODE_OUTPUT_BYTES,
        idle_seconds=settings.TEMPLATE_IDLE_SECONDS,
        orphan_seconds=settings.EPISODE_IDLE_SECONDS,
    )
