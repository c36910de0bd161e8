"""The runner in a container, where the engine has made the namespaces and set the limits.

Each episode has a container to itself, and is its pid 1, as it would be after a fork.
"""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
from pathlib import Path

from . import linux, seeding, warden
from .episode import Episode
from .orders import APP, DOOR, ORIGINALS, TMP, Orders
from .template import discard_output

# Of downloads, a library writes only to its locks and notes.
MOST_COPIED = {APP: 64 * 1024 * 1024, TMP: 4 * 1024 * 1024}
_PAGE = 4096


def enter(orders: Orders) -> None:
    """Tie the container's life to its keeper's, as `serve` does too, and lay out the release."""
    with contextlib.suppress(OSError):  # So that a host short of memory spares the hub.
        Path("/proc/self/oom_score_adj").write_text("1000")
    if orders.mode != "serve":
        with _knock() as keeper:
            os.dup2(keeper.fileno(), 0)
        warden.stand_guard()
    for target, originals in ORIGINALS.items():
        if Path(originals).exists():
            _fill(target, Path(originals))


def to_copy(folder: Path, target: str) -> dict[Path, int]:
    """The smallest files that fit `MOST_COPIED` together, and the memory that each takes."""
    sizes = {path: path.lstat().st_size for path in folder.rglob("*") if not _is_folder(path)}
    chosen, total = {}, 0
    for path in sorted(sizes, key=lambda path: (sizes[path], path)):
        taken = sizes[path] + -sizes[path] % _PAGE
        if (total := total + taken) > MOST_COPIED[target]:
            break
        chosen[path] = taken
    return chosen


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _fill(target: str, originals: Path) -> None:
    """With no capability there is no overlay. What is too large to copy can only be read."""
    copied = to_copy(originals, target)
    for path in sorted(originals.rglob("*")):
        twin = target / path.relative_to(originals)
        if _is_folder(path):
            twin.mkdir()
        elif path in copied:
            shutil.copy2(path, twin, follow_symlinks=False)
        else:
            twin.symlink_to(path)


def serve(orders: Orders) -> None:
    discard_output()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Which pid 1 ignores.
    keeper = _knock()
    _follow(socket.recv_fds(keeper, 1, 1)[1][0])
    seeding.install(orders)
    _Ushered(orders, None).serve(keeper.detach())


def _follow(lifeline: int) -> None:
    """With no warden before it, an episode has the kernel say when the keeper's pipe closes."""
    os.set_inheritable(lifeline, False)
    linux.exit_on(signal.SIGIO)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def probe(orders: Orders) -> None:
    """To have come this far is the test."""


class _Door(socket.socket):
    """The keeper has the listener, and hands over each connection."""

    def accept(self) -> tuple[socket.socket, str]:
        if not (fds := socket.recv_fds(self, 1, 1)[1]):
            raise TimeoutError  # As when no gateway comes back.
        os.set_inheritable(fds[0], False)
        return socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, fds[0]), ""


class _Ushered(Episode):
    def listen(self, fd: int) -> socket.socket:
        return _Door(fileno=fd)


def _knock() -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(DOOR)
    except OSError as error:
        hint = "gVisor needs --host-uds=open"
        raise SystemExit(f"The container cannot reach its socket: {error}. {hint}.") from None
    return connection


MODES = {"serve": serve, "probe": probe}
