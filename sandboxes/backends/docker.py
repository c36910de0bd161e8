"""Containers, on the engine that `ROLLYARD_DOCKER_HOST` names."""

import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings

from sandboxes.backends.base import RUNNER_SOURCE, Launch, chown_tree
from sandboxes.containers import dockerpy, engine, lookup, reaping, staging, workstations
from sandboxes.containers.plans import Plan
from sandboxes.runner import container
from sandboxes.runner.isolation import MEGABYTE, OPEN_FILES, WRITABLE
from sandboxes.runner.orders import ORIGINALS, Orders
from sandboxes.specs import BASE_PYTHON, IMAGE_PYTHON, RUNNER, VARIABLES, VENV, Mount, Spec

BUILD_PROCESSES = 4096
# What root needs to install packages, to act as the image's other users, and to stop them.
ROOTS_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID"]


class Docker:
    isolates = True

    def launch(self, spec: Spec) -> Launch:
        if spec.orders.format == workstations.FORMAT:
            return program("keeper", workstation_plan(spec))
        image = lookup.require(spec.image or settings.DOCKER_IMAGE)
        python = IMAGE_PYTHON if spec.python == BASE_PYTHON else spec.python
        options = {
            "image": image.id,
            "entrypoint": [python, f"{RUNNER}/boot.py"],
            "environment": VARIABLES | _variables(image) | spec.variables,
            "working_dir": spec.directory,
            "user": _user(),
            "hostname": "sandbox",
            "healthcheck": {"test": ["NONE"]},
            "use_config_proxy": False,
        }
        orders = dataclasses.replace(spec.orders, contained=True)
        doors = str(staging.folder("doors"))
        limits = _confinement(spec) | _limits(orders) | _folders(spec, image)
        labels = {reaping.NODE: settings.NODE_IDENTITY}
        return program("keeper", Plan(settings.DOCKER_HOST, labels, orders, doors, options, limits))

    def hand_over(self, folder: Path) -> None:
        chown_tree(folder)


def workstation_plan(spec: Spec) -> Plan:
    """Its user, entry point, folder and variables are its image's, and nothing is mounted."""
    options = {
        "image": lookup.require(spec.image).id,
        "environment": spec.variables,
        "hostname": "sandbox",
        "healthcheck": {"test": ["NONE"]},
        "use_config_proxy": False,
    }
    limits = _confinement(spec) | _limits(spec.orders)
    size = spec.orders.disk_mb * MEGABYTE
    largest_file = {"name": "fsize", "soft": size, "hard": size}
    limits |= {
        "network_mode": settings.WORKSTATION_NETWORK if spec.network else "none",
        "cap_add": ROOTS_CAPABILITIES,
        "security_opt": [],  # For `sudo`, which leads to those capabilities and no others.
        "read_only": False,
        "ulimits": [*limits["ulimits"], largest_file],
    }
    labels, doors = {reaping.NODE: settings.NODE_IDENTITY}, str(staging.folder("doors"))
    return Plan(settings.DOCKER_HOST, labels, spec.orders, doors, options, limits)


def program(name: str, plan: object) -> Launch:
    command = [sys.executable, "-m", f"sandboxes.containers.{name}"]
    variables = {**os.environ, engine.PLAN: msgspec.json.encode(plan).decode()}
    return Launch(command, variables, str(RUNNER_SOURCE.parent.parent))


def reap() -> None:
    if settings.DOCKER_HOST:
        reaping.leaked(settings.DOCKER_HOST, settings.NODE_IDENTITY)


def _user() -> str:
    """One whose files the hub can remove."""
    if os.geteuid() == 0:
        return f"{settings.SANDBOX_UID}:{settings.SANDBOX_UID}"
    return f"{os.geteuid()}:{os.getegid()}"


def _variables(image: lookup.Found) -> dict[str, str]:
    own = {"PATH": f"{VENV}/bin:{image.path}"} if image.path else {}
    return own | {"USER": "nobody"}  # The image may have no name for the uid.


def _confinement(spec: Spec) -> dict[str, Any]:
    return {
        "runtime": settings.DOCKER_RUNTIME or None,
        "network_mode": settings.DOCKER_NETWORK if spec.network else "none",
        "extra_hosts": {"sandbox": "127.0.0.1"},
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "read_only": True,
        "ipc_mode": "private",
        "init": False,
        "log_config": {"type": "none"},
    }


def _limits(orders: Orders) -> dict[str, Any]:
    memory = (orders.episode_memory_mb if orders.mode == "serve" else orders.memory_mb) * MEGABYTE
    most = {"core": 0, "nofile": OPEN_FILES}
    return {
        "mem_limit": memory,
        "memswap_limit": memory,
        "pids_limit": BUILD_PROCESSES if orders.mode == "command" else orders.processes,
        "ulimits": [{"name": name, "soft": n, "hard": n} for name, n in most.items()],
        "cpu_shares": 256,  # A quarter of the hub's, when they compete.
    }


def _folders(spec: Spec, image: lookup.Found) -> dict[str, Any]:
    # The engine would give an image's volumes the host's disk, with no limit.
    writable = [*WRITABLE, *spec.scratch, *image.volumes]
    sizes = dict.fromkeys(writable, spec.orders.disk_mb * MEGABYTE)
    binds = {}
    for mount in (Mount(str(RUNNER_SOURCE), RUNNER), *spec.mounts):
        target = mount.target
        if target in ORIGINALS and not mount.writable:
            sizes[target] += sum(container.to_copy(Path(mount.source), target).values())
            target = ORIGINALS[target]
        source = mount.source if mount.writable else staging.visible(Path(mount.source))
        binds[target] = dockerpy.types.Mount(target, str(source), "bind", not mount.writable)
    uid, gid = _user().split(":")
    options = f"exec,uid={uid},gid={gid},mode=755"
    tmpfs = {
        folder: f"{options},size={size},nr_inodes={size // 4096}"
        for folder, size in sizes.items()
        if folder not in binds
    }
    return {"mounts": list(binds.values()), "tmpfs": tmpfs}
