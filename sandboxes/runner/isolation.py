"""The namespaces, mounts and limits of a template, and of each episode forked from it."""

import contextlib
import os
import resource
from pathlib import Path

from . import linux, machine
from .orders import APP, TMP, Orders

SCRATCH = "/run"
WRITABLE = {APP: "app", TMP: "tmp", "/dev/shm": "shm"}
MEGABYTE = 1024 * 1024
OPEN_FILES = 4096


def unshare_for_template() -> None:
    """Make the namespaces that the next child, the template, will own.

    The template needs capabilities to isolate its episodes. Gaining them in a nested user
    namespace locks bubblewrap's mounts, so that it cannot make a read-only one writable.
    """
    uid, gid = os.getuid(), os.getgid()
    linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS | linux.NEW_PIDS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
    Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")


def enter_template(orders: Orders) -> None:
    Path("/proc/self/oom_score_adj").write_text("1000")  # A host short of memory spares the hub.
    # A woken episode would otherwise push the gateway off its core, for every step.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.nice(5)
    _mount_proc()
    _mount_scratch(orders.disk_mb, layered={APP, TMP} if orders.has_downloads else {APP})
    os.chdir(APP)
    # Only the soft limit: the template lifts it once the author's import is over.
    resource.setrlimit(resource.RLIMIT_NPROC, (orders.processes, _hard(resource.RLIMIT_NPROC)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def limit_memory(group_fd: int | None, megabytes: int) -> None:
    """Join the control group that the hub opened, or else cap each process's heap."""
    if group_fd is not None:
        os.write(group_fd, b"0")
        os.close(group_fd)
        return
    with contextlib.suppress(OSError, ValueError):  # macOS has no such limit
        pages = int(Path("/proc/self/statm").read_bytes().split()[5])
        _cap(resource.RLIMIT_DATA, pages * resource.getpagesize() + megabytes * MEGABYTE)


class Cells:
    """Forks of a template, each with its own processes, files, network and limits."""

    def __init__(self, orders: Orders) -> None:
        self.orders = orders
        if orders.isolate:
            self.own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
            # What the import wrote is part of every episode's starting state.
            self.layered = {folder for folder in WRITABLE if any(Path(folder).iterdir())}
            self.directory = Path.cwd()
            _cap(resource.RLIMIT_NPROC, _hard(resource.RLIMIT_NPROC))

    def fork(self) -> int:
        if not self.orders.isolate:
            return os.fork()
        linux.unshare(linux.NEW_PIDS)
        pid = -1
        try:
            pid = linux.fork()
        finally:
            if pid:
                linux.join(self.own_pids)
        return pid

    def enter(self, group_fd: int | None) -> None:
        """Close the cell from the inside, before any of the episode's code runs."""
        limit_memory(group_fd, self.orders.episode_memory_mb)
        os.setsid()
        if not self.orders.isolate:
            return
        os.close(self.own_pids)
        linux.unshare(linux.NEW_MOUNTS | linux.NEW_IPC | linux.NEW_NETWORK)
        linux.bring_loopback_up()
        _mount_proc()
        _mount_scratch(self.orders.disk_mb, self.layered)
        linux.mount("devpts", "/dev/pts", "ptmxmode=0666", linux.NO_SETUID | linux.NO_EXEC)
        os.chdir(self.directory)
        if self.orders.format == "shell":
            machine.build(Path(SCRATCH, "root"), self.orders.options)
        # Processes are counted per user namespace. With no uid map, this one can make no other.
        linux.unshare(linux.NEW_USERS)
        _cap(resource.RLIMIT_NPROC, self.orders.processes)
        _cap(resource.RLIMIT_NOFILE, OPEN_FILES)
        linux.drop_capabilities()


def _mount_proc() -> None:
    linux.mount("proc", "/proc", flags=linux.NO_SETUID | linux.NO_DEVICES | linux.NO_EXEC)


def _mount_scratch(megabytes: int, layered: set[str]) -> None:
    """Back every writable folder with one new file system, so that one size limits them all."""
    linux.mount("tmpfs", SCRATCH, f"size={megabytes}m,nr_inodes={megabytes * 256}")
    for folder, name in WRITABLE.items():
        upper = f"{SCRATCH}/{name}"
        os.mkdir(upper)
        if folder in layered:
            os.mkdir(work := f"{upper}.work")
            options = f"lowerdir={folder},upperdir={upper},workdir={work},userxattr"
            linux.mount("overlay", folder, options)
        else:
            linux.bind(upper, folder)


def _hard(limit: int) -> int:
    return resource.getrlimit(limit)[1]


def _cap(limit: int, value: int) -> None:
    if (hard := _hard(limit)) != resource.RLIM_INFINITY:
        value = min(value, hard)
    resource.setrlimit(limit, (value, value))
