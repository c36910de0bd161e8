"""One container's life, from the plan that the back end has made."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sandboxes.containers import dockerpy
from sandboxes.runner import wire
from sandboxes.runner.orders import DOOR, Orders

EPISODE = "rollyard.episode"  # A label for the operator's eyes.
STARTS_AT_ONCE = 8

creating = threading.Semaphore(STARTS_AT_ONCE)


class Plan(Struct):
    host: str
    labels: dict[str, str]
    orders: Orders
    doors: str  # A folder for sockets, which the engine sees at the same path.
    # For the SDK's `create_container` and `create_host_config`.
    container: dict[str, Any]
    limits: dict[str, Any]


@contextlib.contextmanager
def door(plan: Plan) -> Iterator[socket.socket]:
    """A socket for one container, which sees that file alone, and cannot replace it."""
    path = Path(plan.doors, uuid.uuid4().hex)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path.name)  # The keeper works in that folder. A whole path may be too long.
        try:
            path.chmod(0o666)
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


def create(
    client: dockerpy.APIClient, plan: Plan, orders: Orders, door: socket.socket, name: str = ""
) -> str:
    own = dockerpy.types.Mount(DOOR, f"{plan.doors}/{door.getsockname()}", "bind", read_only=True)
    limits: dict[str, Any] = plan.limits | {"mounts": [*plan.limits["mounts"], own]}
    with creating:
        created = client.create_container(
            command=[msgspec.json.encode(orders).decode()],
            host_config=client.create_host_config(**limits),
            labels=plan.labels | {EPISODE: name},
            **plan.container,
        )
    return str(created["Id"])


def stop_creating(seconds: float = 10) -> None:
    """Wait for the containers that are being made, or a last clear-up would miss them."""
    deadline = time.monotonic() + seconds
    for _ in range(STARTS_AT_ONCE):
        creating.acquire(timeout=max(0, deadline - time.monotonic()))


def wait(client: dockerpy.APIClient, container: str) -> int:
    """Its exit code, as a template would announce it."""
    status: int = client.wait(container)["StatusCode"]
    with contextlib.suppress(dockerpy.errors.NotFound):  # Whoever removed it killed it.
        if status and client.inspect_container(container)["State"]["OOMKilled"]:
            return wire.OUT_OF_MEMORY
    return 128 - status if 128 < status < 160 else status
