"""A container of a task's image, as its episode or its build works it."""

import base64
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from .... import errands
from ....faults import Mistake
from ....wire import WORLD_PIECE as PIECE
from ....wire import Json
from .archives import Archive
from .settings import Healthcheck, Setting
from .tasks import Actor

ROOT = Actor("0", seconds=60)
NO_LIMIT = 10**6  # The hub has its own.
MOST_OUTPUT = 120_000
LOGS = "/logs/agent", "/logs/artifacts", "/logs/verifier"


class Line(Protocol):
    def __call__(self, kind: str, slot: int, request: Json) -> Json:
        """Have the hub `open`, `use` or `close` the workstation in a slot."""


def by_errand(kind: str, slot: int, request: Json) -> Json:
    assert errands.line
    with errands.line.turn() as send:
        return send({"kind": kind, "slot": slot, "request": request})


class Ran(NamedTuple):
    output: str
    status: int
    timed_out: bool


class Workstation:
    def __init__(
        self, line: Line, slot: int, setting: Setting, agents: list[Actor], verifiers: list[Actor]
    ) -> None:
        """Started as Harbor starts one, for those who are to work in it."""
        self._line, self._slot = line, slot
        wish = {
            "workstation": setting.name,
            "variables": setting.variables,
            "memory_mb": setting.memory_mb,
            "disk_mb": setting.disk_mb,
            "longest_seconds": max((actor.seconds for actor in verifiers), default=0),
            "network": setting.online or any(actor.online for actor in agents + verifiers),
            "starts_online": setting.online,
        }
        self.findings = line("open", slot, wish)
        self.is_online = False
        self.folder = setting.folder
        self._furnish(setting)
        self.restore_folder()
        self.await_health(setting.healthcheck)

    def close(self) -> None:
        self._line("close", self._slot, {})

    def run(self, command: str, actor: Actor, most_bytes: int = MOST_OUTPUT) -> Ran:
        terms = {
            "user": actor.user,
            "folder": "/" if actor is ROOT else self.folder,
            "variables": actor.variables or {},
            "seconds": actor.seconds or NO_LIMIT,
            "most_bytes": most_bytes,
        }
        report = self._send("run", command.encode(errors="replace"), terms=terms)
        while not report:
            report = self._use("follow")
        return Ran(**report)

    def require(self, command: str, actor: Actor, what: str) -> str:
        """For what has to work before anything can be graded."""
        ran = self.run(command, actor)
        if ran.status:
            raise trouble(Mistake, f"{what} ended with status {ran.status}.", "exception", ran)
        return ran.output

    def restore_folder(self) -> None:
        """No command starts without its working folder."""
        if self.read(self.folder) is None:
            archive = Archive()
            archive.add_folder(self.folder)
            self.unpack(archive)

    def unpack(self, archive: Archive, folder: str = "/") -> None:
        self._send("unpack", archive.finish(), folder=folder)

    def pack(self, path: str) -> bytes:
        """As a tar archive, which is empty if nothing is there."""
        pieces = [self._use("pack", path=path)["piece"]]
        while pieces[-1]:
            pieces.append(self._use("pack")["piece"])
        return b"".join(map(base64.b64decode, pieces))

    def read(self, path: str) -> str | None:
        """None if nothing is there, and empty if it is no small file."""
        text: str | None = self._use("read", path=path)["text"]
        return text

    def connect(self, online: bool) -> None:
        self.is_online = self._use("connect", online=online)["online"]

    def pause(self, seconds: float) -> None:
        """The hub does the waiting, so that it is not taken for the episode's own slowness."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._use("pause", seconds=left)

    def await_health(self, check: Healthcheck | None, user: str = "") -> None:
        if not check:
            return
        counted_from, failures = time.monotonic() + check.grace, 0
        while True:
            counts = time.monotonic() >= counted_from
            if not (ran := self.run(check.command, Actor(user, check.seconds))).status:
                return
            if counts and (failures := failures + 1) >= check.retries:
                raise trouble(Mistake, "Its health check kept failing.", "exception", ran)
            self.pause(check.interval if counts else check.grace_interval)

    def _furnish(self, setting: Setting) -> None:
        archive = Archive()
        archive.add_folder("/logs")
        for folder in LOGS:
            archive.add_folder(folder, 0o777)
        self.folder = self.folder or self.require("pwd", Actor(), "A first command").strip()
        if setting.is_copied:
            archive.add_tree(setting.context, self.folder)
        self.unpack(archive)

    def _send(self, verb: str, data: bytes, **arguments: object) -> Json:
        *early, last = (data[start : start + PIECE] for start in range(0, len(data) or 1, PIECE))
        for piece in early:
            self._use("stage", piece=base64.b64encode(piece).decode())
        return self._use(verb, piece=base64.b64encode(last).decode(), **arguments)

    def _use(self, verb: str, **arguments: object) -> Json:
        return self._line("use", self._slot, {"verb": verb, **arguments})


def trouble(blame: Callable[[str, str], Mistake], detail: str, kind: str, ran: Ran) -> Mistake:
    """What was printed may give the tests away, so it goes where a traceback would."""
    error = blame(detail, kind)
    error.evidence = ran.output
    return error
