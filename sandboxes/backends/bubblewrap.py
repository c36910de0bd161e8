"""Linux namespaces, made by bubblewrap."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from django.conf import settings

from sandboxes import interpreters
from sandboxes.backends.base import RUNNER_SOURCE, Launch, chown_tree
from sandboxes.runner.orders import APP
from sandboxes.specs import BASE_PYTHON, RUNNER, VARIABLES, Mount, Spec

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
SYSTEM_SETTINGS = (
    "/etc/alternatives",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/mime.types",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/certs",
)
NETWORK_SETTINGS = ("/etc/hosts", "/etc/nsswitch.conf", "/etc/resolv.conf")
OWN_SETTINGS = Path(__file__).parent.parent / "etc"
NOBODY = "65534"


class Bubblewrap:
    isolates = True

    def launch(self, spec: Spec) -> Launch:
        mounts, prefix = _mounts(spec), list[str]()
        if os.geteuid() == 0:
            prefix, mounts = _without_root(mounts)
        command = [
            *prefix,
            _program("bwrap"),
            *("--unshare-all", "--unshare-user", "--new-session", "--as-pid-1"),
            *(["--share-net"] if spec.network else []),
            *("--uid", NOBODY, "--gid", NOBODY, "--hostname", "sandbox"),
            *_system(),
            *("--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/run"),
            *("--dir", APP),
            *_binds(mounts),
            *_hide(settings.DATA_DIR),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", spec.directory),
            *(spec.python, f"{RUNNER}/boot.py", msgspec.json.encode(spec.orders).decode()),
        ]
        return Launch(command, VARIABLES | spec.variables, "/")

    def hand_over(self, folder: Path) -> None:
        chown_tree(folder)


def _mounts(spec: Spec) -> list[Mount]:
    shared = [*SYSTEM_SETTINGS, *(NETWORK_SETTINGS if spec.network else ()), *_interpreter()]
    mounts = [
        *(Mount(str(path), f"/etc/{path.name}") for path in OWN_SETTINGS.iterdir()),
        *(Mount(path, path) for path in shared if Path(path).exists()),
        Mount(str(RUNNER_SOURCE), RUNNER),
        *_other_interpreter(spec),
        *spec.mounts,
    ]
    by_target = {mount.target: mount for mount in mounts}
    return [by_target[target] for target in sorted(by_target)]  # Parents before their children.


def _interpreter() -> set[str]:
    folders = {sys.base_prefix, str(Path(BASE_PYTHON).parent.parent)}
    return {folder for folder in folders if folder != "/" and not _is_system(Path(folder))}


def _other_interpreter(spec: Spec) -> list[Mount]:
    executable = Path(spec.interpreter).resolve()
    mounts = interpreters.mounts(executable) if spec.interpreter and executable.is_file() else []
    return [mount for mount in mounts if not _is_system(Path(mount.target))]


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in SYSTEM)


def _system() -> Iterator[str]:
    for folder in map(Path, SYSTEM):
        if folder.is_symlink():
            yield from ("--symlink", str(folder.readlink()), str(folder))
        elif folder.exists():
            yield from ("--ro-bind", str(folder), str(folder))


def _binds(mounts: Iterable[Mount]) -> Iterator[str]:
    for mount in mounts:
        yield from ("--bind" if mount.writable else "--ro-bind", mount.source, mount.target)


def _hide(folder: Path) -> list[str]:
    """Cover a folder that lies within what every sandbox sees."""
    if _is_system(folder) or any(map(folder.is_relative_to, _interpreter())):
        return ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    return []


def _without_root(mounts: list[Mount]) -> tuple[list[str], list[Mount]]:
    """A command that gathers the mounts as root and then drops to an ordinary user.

    The kernel does not limit root's processes, and no other user can reach root's home folder,
    where the interpreter often lives.
    """
    gathered = [Mount(m.source, f"/mnt/{n}", m.writable) for n, m in enumerate(mounts)]
    uid = str(settings.SANDBOX_UID)
    command = [
        _program("bwrap"),
        *("--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"),
        *_system(),
        *("--bind", "/proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--dir", "/mnt"),
        *_binds(gathered),
        *(_program("setpriv"), "--reuid", uid, "--regid", uid, "--clear-groups"),
        *("--inh-caps", "-all"),
    ]
    moved = [Mount(g.target, m.target, m.writable) for g, m in zip(gathered, mounts, strict=True)]
    return command, moved


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise FileNotFoundError(f"{name} is not installed")
