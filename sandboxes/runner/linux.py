"""The few system calls that Python 3.11 does not wrap."""

import ctypes
import fcntl
import os
import socket
import struct
import sys

NEW_MOUNTS = 0x00020000
NEW_IPC = 0x08000000
NEW_USERS = 0x10000000
NEW_PIDS = 0x20000000
NEW_NETWORK = 0x40000000

NO_SETUID = 2
NO_DEVICES = 4
NO_EXEC = 8
BIND = 4096
MOVE = 8192
RECURSIVE = 16384

_COLLAPSE = 25
_CLOSE_ON_EXEC = 1
_SET_INTERFACE_FLAGS = 0x8914
_LOOPBACK_UP = struct.pack("16sH22x", b"lo", 0x1 | 0x8 | 0x40)
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)
_NO_CAPABILITIES = bytes(24)

_libc = ctypes.PyDLL(None, use_errno=True)
if sys.platform == "linux":  # Elsewhere this module is imported and never called.
    _ = _libc.unshare, _libc.mount, _libc.capset  # Looked up now, not again by every episode.


def _check(result: int, call: str) -> None:
    if result != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{call}: {os.strerror(number)}")


def unshare(flags: int) -> None:
    _check(_libc.unshare(flags), "unshare")


def fork() -> int:
    """Fork a process that has one thread, without Python's fork handlers.

    Those mend threads, locks and the pid, and the child is pid 1 of one thread, as its parent is.
    Running them would copy a quarter of all the pages that a short episode touches.
    """
    pid: int = _libc.fork()
    _check(min(pid, 0), "fork")
    return pid


def memory_file(name: str) -> int:
    """conda's Pythons are built for an old glibc, and so lack `os.memfd_create`."""
    descriptor: int = _libc.memfd_create(name.encode(), _CLOSE_ON_EXEC)
    _check(min(descriptor, 0), "memfd_create")
    return descriptor


def join(namespace_fd: int) -> None:
    _check(_libc.setns(namespace_fd, 0), "setns")


def mount(kind: str, target: str, options: str = "", flags: int = NO_SETUID | NO_DEVICES) -> None:
    name = kind.encode()
    _check(_libc.mount(name, target.encode(), name, flags, options.encode()), f"mount {target}")


def bind(source: str, target: str) -> None:
    _check(_libc.mount(source.encode(), target.encode(), None, BIND, None), f"bind {target}")


def bind_tree(source: str, target: str) -> None:
    flags = BIND | RECURSIVE
    _check(_libc.mount(source.encode(), target.encode(), None, flags, None), f"bind {target}")


def move(source: str, target: str) -> None:
    _check(_libc.mount(source.encode(), target.encode(), None, MOVE, None), f"move to {target}")


def bring_loopback_up() -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, _LOOPBACK_UP)


def drop_capabilities() -> None:
    """For good: bubblewrap has set `no_new_privs`, so no program can hand them back."""
    _check(_libc.capset(_CAPABILITY_HEADER, _NO_CAPABILITIES), "capset")


def keep_private() -> None:
    """Keep the user's other processes from this one's memory and descriptors."""
    set_dumpable = 4
    _check(_libc.prctl(set_dumpable, 0, 0, 0, 0), "prctl")


def exit_on(signal_number: int) -> None:
    """At once, where a handler in Python would wait for native code to return."""
    _libc.signal(signal_number, _libc._exit)


def collapse(address: int, length: int) -> None:
    """Back a range with huge pages. Kernels before 6.1 decline, and nothing depends on it."""
    _libc.madvise(ctypes.c_void_p(address), ctypes.c_size_t(length), _COLLAPSE)


def load_seccomp(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program, len(program))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    set_seccomp, filter_mode = 22, 2
    _check(_libc.prctl(set_seccomp, filter_mode, header, 0, 0), "seccomp")
