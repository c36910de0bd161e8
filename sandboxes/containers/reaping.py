"""Remove containers by their labels. Two nodes may share an engine, and each sees to its own."""

import contextlib
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandboxes.containers import dockerpy, engine

NODE, KEEPER = "rollyard.node", "rollyard.keeper"
SECONDS = 20
REMOVALS_AT_ONCE = 8


def mark(pid: int) -> str:
    """Tells a process from a later one with the same pid, whatever is done to the clock."""
    state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return "" if state == b"Z" else f"{pid}-{fields[18].decode()}"


def of_keeper(host: str, node: str, keeper: str) -> None:
    _remove(host, node, lambda found: found == keeper)


def leaked(host: str, node: str) -> None:
    """Those whose keeper has gone."""
    _remove(host, node, lambda keeper: not _is_alive(keeper))


def _remove(host: str, node: str, is_chosen: Callable[[str], bool]) -> None:
    until_next_time = contextlib.suppress(engine.EngineDown, dockerpy.errors.APIError)
    with until_next_time, engine.connected(host, SECONDS) as client:
        listed = client.containers(all=True, filters={"label": f"{NODE}={node}"})
        chosen = [found["Id"] for found in listed if is_chosen(found["Labels"].get(KEEPER, ""))]
        with ThreadPoolExecutor(REMOVALS_AT_ONCE) as pool:
            list(pool.map(functools.partial(engine.remove, client), chosen))


def _is_alive(keeper: str) -> bool:
    try:
        return mark(int(keeper.partition("-")[0])) == keeper
    except (OSError, ValueError):
        return False
