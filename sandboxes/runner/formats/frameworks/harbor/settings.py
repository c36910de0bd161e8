"""A task's `[environment]`: the container that it, or its verifier, runs in."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..base import Unfit
from .tables import Table

DOCKERFILE, COMPOSE = "Dockerfile", "docker-compose.yaml"
_MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024}


@dataclass
class Healthcheck:
    command: str
    seconds: float
    interval: float
    retries: int
    # Failures do not count in the first `grace` seconds.
    grace: float
    grace_interval: float


@dataclass
class Setting:
    name: str  # What the release keeps its image under.
    image: str  # With none, `context` has a Dockerfile.
    context: Path
    # Whether `context` is copied into the working folder, for want of a build that would use it.
    is_copied: bool
    folder: str
    variables: dict[str, str]
    memory_mb: int
    disk_mb: int
    online: bool
    healthcheck: Healthcheck | None


def read(table: Table, name: str, context: Path, image: str) -> Setting:
    _require_one_plain_container(table, context)
    has_dockerfile = (context / DOCKERFILE).is_file()
    if not (image or has_dockerfile):
        raise Unfit(f"It has no {context.name}/{DOCKERFILE}, and names no docker_image.")
    if (folder := table.text("workdir")) and not folder.startswith("/"):
        raise Unfit(f"{table.place}workdir must be an absolute path.")
    return Setting(
        name,
        image,
        context,
        is_copied=context.name == "environment" and context.is_dir() and not has_dockerfile,
        folder=folder,
        variables=table.variables(),
        memory_mb=_megabytes(table, "memory"),
        disk_mb=_megabytes(table, "storage"),
        online=is_online(table, table.flag("allow_internet", True)),
        healthcheck=healthcheck(table),
    )


def is_online(table: Table, default: bool) -> bool:
    mode = table.text("network_mode", "public" if default else "no-network")
    if mode == "allowlist":
        raise Unfit("It allows only some hosts, and the hub gives a task all of a network or none.")
    if mode not in ("public", "no-network"):
        raise Unfit(f"{table.place}network_mode must be 'public' or 'no-network', not {mode!r}.")
    return mode == "public"


def healthcheck(owner: Table) -> Healthcheck | None:
    if "healthcheck" not in owner:
        return None
    table = owner.table("healthcheck")
    if not (command := table.text("command")):
        raise Unfit(f"{table.place}command is missing.")
    return Healthcheck(
        command,
        seconds=table.number("timeout_sec", 30) or 30,
        interval=table.number("interval_sec", 5),
        retries=int(table.number("retries", 3)),
        grace=table.number("start_period_sec"),
        grace_interval=table.number("start_interval_sec", 5),
    )


def _require_one_plain_container(table: Table, context: Path) -> None:
    obstacles = {
        "It runs on Windows, and the hub's containers are Linux.": (
            table.text("os", "linux").lower() != "linux"
        ),
        f"It has a {COMPOSE}, and the hub gives a task one container.": (
            context / COMPOSE
        ).exists(),
        "It needs a GPU or a TPU, and the hub's containers have none.": (
            table.number("gpus") or "tpu" in table
        ),
        "Its agent needs MCP servers, and the hub offers only a shell and files.": (
            table.tables("mcp_servers")
        ),
    }
    if reasons := [reason for reason, holds in obstacles.items() if holds]:
        raise Unfit(" ".join(reasons))


def _megabytes(table: Table, name: str) -> int:
    """Older tasks write `memory = "2G"`."""
    if not isinstance(older := table.values.get(name), str):
        return int(table.number(f"{name}_mb"))
    if not (size := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([KMG])", older.strip().upper())):
        raise Unfit(f"{table.place}{name} is {older!r}, and must be a size such as '2G'.")
    return int(float(size[1]) * _MEGABYTES[size[2]])
