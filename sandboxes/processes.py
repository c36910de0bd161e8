"""Start a sandbox, follow what it says, and end it."""

import contextlib
import dataclasses
import os
import re
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import IO

import msgspec
import psutil
from django.conf import settings

from rollyard import HubError
from sandboxes import backends, cgroups
from sandboxes.backends import docker
from sandboxes.backends.base import Launch
from sandboxes.runner.orders import Orders
from sandboxes.specs import Spec

LONGEST_LOG_LINE = 4_000
TAIL_LINES = 60
# After a mismatch uv lists a hash for each of a package's files, which would push the cause out.
_DIGEST = re.compile(r"\s*sha256:[0-9a-f]{64}")


class SandboxFailed(Exception):
    """The message is the reason, followed by the last of what the sandbox printed."""


class NoSandbox(SandboxFailed):
    """It could not be started, so nothing ran."""


class SandboxKilled(SandboxFailed):
    """From outside, and not for its memory, so this says nothing about what it ran."""


class Sandbox:
    """A running sandbox. Its standard output carries results, and its standard error the log."""

    def __init__(self, work: Spec | Launch, lifeline: int = subprocess.PIPE) -> None:
        """A `Launch` is a program of the hub's own that behaves as a sandbox does."""
        self.tail: deque[str] = deque(maxlen=TAIL_LINES)
        self.group: cgroups.Group | None = None
        self.has_containers = False
        try:
            if isinstance(work, Launch):
                self.process = _open(work, lifeline)
            else:
                self.process = self._start(work, lifeline)
        except OSError as error:
            self._remove_group()
            raise NoSandbox(f"The sandbox could not start: {error}") from error

    def _start(self, spec: Spec, lifeline: int) -> subprocess.Popen[bytes]:
        self.has_containers = bool(spec.image or backends.default_image())
        if not self.has_containers:
            self.group = cgroups.Group.create(spec.orders.memory_mb)
        group_fd = self.group.open_members() if self.group else None
        orders = dataclasses.replace(spec.orders, group_fd=group_fd)
        try:
            backend = backends.for_image(spec.image)
            launch = backend.launch(msgspec.structs.replace(spec, orders=orders))
            return _open(launch, lifeline, group_fd, orders.listener_fd)
        finally:
            if group_fd is not None:
                os.close(group_fd)

    def follow(
        self, seconds: float, log: Callable[[str], None], done: Callable[[], object]
    ) -> Iterator[bytes]:
        """Yield lines of output until the sandbox ends, or `done`, which may also raise."""
        deadline = time.monotonic() + seconds
        assert self.process.stdout and self.process.stderr
        for pipe, line in _lines(self.process.stdout, self.process.stderr):
            if pipe is self.process.stdout:
                if len(line) > settings.EPISODE_OUTPUT_BYTES:
                    raise SandboxFailed(
                        f"A result is over {settings.EPISODE_OUTPUT_BYTES:,} bytes."
                    )
                yield line
            elif pipe is self.process.stderr:
                said = line[:LONGEST_LOG_LINE].decode(errors="replace").rstrip()
                if not _DIGEST.fullmatch(said):
                    self.tail.append(said)
                log(said)
            if done():
                return
            if time.monotonic() > deadline:
                raise self.failure(f"It was stopped after {seconds:g} seconds.")
        if code := self.process.wait():
            if self.group and self.group.ran_out_of_memory():
                raise self.failure("It ran out of memory.")
            if code in (-signal.SIGKILL, 128 + signal.SIGKILL):  # The second is the warden's word.
                raise SandboxKilled(*self.failure("It was killed (SIGKILL).").args)
            raise self.failure("" if code == 1 and self.tail else f"It exited with status {code}.")

    def failure(self, reason: str) -> SandboxFailed:
        return SandboxFailed("\n".join([*self.tail, reason]).strip())

    def stop(self) -> None:
        if self.process.poll() is None:
            kill_tree(psutil.Process(self.process.pid))
        self.wait()

    def wait(self) -> None:
        """Let go of the pipes, wait for the end, and clear up."""
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            if pipe:
                pipe.close()
        if self.process.wait() < 0 and self.has_containers:  # Its keeper could not clear up.
            docker.reap()
        self._remove_group()

    def _remove_group(self) -> None:
        if self.group:
            cgroups.remove(self.group.path)


def run(
    work: Spec | Launch,
    seconds: float,
    log: Callable[[str], None] = lambda line: None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[bytes]:
    """Run a sandbox to its end, yielding its output. `check` may raise to stop it early."""
    sandbox = Sandbox(work)
    try:
        yield from sandbox.follow(seconds, log, done=check)
    finally:
        sandbox.stop()


def probe(image: str = "") -> str | None:
    """Try every step of isolating an episode, and say what went wrong."""
    orders = Orders("probe", 256, episode_memory_mb=256, processes=settings.EPISODE_PROCESSES)
    try:
        list(run(Spec(orders, image=image), seconds=60))
    except SandboxFailed as failure:
        return str(failure).splitlines()[-1]
    except HubError as outage:
        return outage.detail
    return None


def kill_tree(root: psutil.Process) -> None:
    """Kill a process and its descendants, and wait until they are gone."""
    with contextlib.suppress(psutil.NoSuchProcess):
        family = [root, *root.children(recursive=True)]
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        deadline = time.monotonic() + 10
        while (family := list(filter(is_alive, family))) and time.monotonic() < deadline:
            time.sleep(0.01)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _open(launch: Launch, lifeline: int, *fds: int | None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        launch.command,
        env=launch.variables,
        cwd=launch.directory,
        stdin=lifeline,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[fd for fd in fds if fd is not None],
        start_new_session=True,
    )


def _lines(*pipes: IO[bytes]) -> Iterator[tuple[IO[bytes] | None, bytes]]:
    """Each pipe's lines as they come, and `(None, b"")` in between, so that time can be checked."""
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ, (pipe, bytearray()))
        while selector.get_map():
            yield None, b""
            for key, _ in selector.select(0.02):
                pipe, unfinished = key.data
                chunk = os.read(key.fd, 65536)
                unfinished += chunk
                if not chunk:
                    selector.unregister(pipe)
                whole = not chunk or len(unfinished) > settings.EPISODE_OUTPUT_BYTES
                end = len(unfinished) if whole else unfinished.rfind(b"\n") + 1
                yield from ((pipe, line) for line in bytes(unfinished[:end]).splitlines())
                del unfinished[:end]
