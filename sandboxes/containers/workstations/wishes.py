"""What a task asks of its workstation, and the nearest that this hub gives."""

from typing import Annotated

from django.conf import settings
from msgspec import Meta, Struct

from sandboxes.containers.workstations import FORMAT
from sandboxes.specs import Spec, release_orders

# Each image has a template of its own, and a data set may have an image for each task.
IDLE_SECONDS = 30
LEAST_MEMORY_MB = 64  # The engine starts no command in much less.

Megabytes = Annotated[int, Meta(ge=0)]
Variable = Annotated[str, Meta(pattern=r"\A[^=\x00]+\Z")]
Value = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z")]


class Wish(Struct):
    workstation: Annotated[str, Meta(max_length=1200, pattern=r"\A[^\x00]*\Z")]
    variables: dict[Variable, Value] = {}
    memory_mb: Megabytes = 0  # With none, as much as there is.
    disk_mb: Megabytes = 0
    longest_seconds: float = 0  # Of the commands that have to end for it to be graded.
    network: bool = False  # At any time.
    starts_online: bool = False


def spec(wish: Wish, image: str) -> Spec:
    orders = release_orders(FORMAT, "", serve=True)
    memory = max(LEAST_MEMORY_MB, wish.memory_mb or settings.EPISODE_MEMORY_MB)
    orders.episode_memory_mb = min(memory, settings.EPISODE_MEMORY_MB)
    orders.disk_mb = min(wish.disk_mb or settings.WORKSTATION_DISK_MB, settings.WORKSTATION_DISK_MB)
    orders.idle_seconds = min(orders.idle_seconds, IDLE_SECONDS)
    orders.options = {
        "starts_online": wish.starts_online,
        "command_seconds": settings.COMMAND_SECONDS,
    }
    network = wish.network and bool(settings.WORKSTATION_NETWORK)
    return Spec(orders, variables=wish.variables, network=network, image=image)


def shortfalls(wish: Wish) -> list[str]:
    memory, disk = settings.EPISODE_MEMORY_MB, settings.WORKSTATION_DISK_MB
    seconds = settings.COMMAND_SECONDS
    found = {
        "It had no network.": wish.network and not settings.WORKSTATION_NETWORK,
        f"It had {memory:,} MB of memory, not {wish.memory_mb:,}.": wish.memory_mb > memory,
        f"It had {disk:,} MB of disk, not {wish.disk_mb:,}.": wish.disk_mb > disk,
        f"Its tests had {seconds:g} seconds, not {wish.longest_seconds:g}.": (
            wish.longest_seconds > seconds
        ),
    }
    return [shortfall for shortfall, holds in found.items() if holds]
