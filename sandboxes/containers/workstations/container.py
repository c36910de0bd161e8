"""One workstation's container, and what can be asked of it."""

import base64
import contextlib
import io
import re
import select
import tarfile
import time
from collections.abc import Iterator
from typing import Any

import docker
import docker.errors
import msgspec

from sandboxes.containers import engine, plans
from sandboxes.containers.plans import Plan
from sandboxes.containers.workstations.commands import Command, Terms, hang_up
from sandboxes.runner.isolation import MEGABYTE
from sandboxes.runner.wire import WORLD_PIECE, Json

FOLLOW_SECONDS = 0.25
# For an image's entry point to run its command. One that never does is a server in its own right.
ENTRY_SECONDS = 10
# Weighing walks a container's files, so it rests this many times as long as it took.
WEIGHING_SECONDS, WEIGHING_REST = 5, 20
LARGEST_READ, LARGEST_PACKED = 64 * 1024, 256 * MEGABYTE
VERBS = ("stage", "run", "follow", "unpack", "pack", "pause", "read", "connect")
_READY = re.compile(rb"Idling as (\d+)\.")
# Its first process reaps orphans, and ends with its input, which ends with whoever started it.
IDLING = ["bash", "-c", "trap '' HUP INT TERM; echo Idling as $$.; while read -r; do :; done"]
# What that ends with when it is killed, when its input closes, and when its engine has crashed.
_ENDED_FROM_OUTSIDE = (engine.KILLED, 0, 255)


class Broken(Exception):
    """It no longer works, and its agent may be why."""


class Lost(Exception):
    """It was killed or removed from outside."""


class Workstation:
    def __init__(self, client: docker.APIClient, plan: Plan) -> None:
        self._client, self._plan = client, plan
        self._id = ""
        self._lifeline: Any = None
        self._command: Command | None = None
        self._staged = bytearray()
        self._is_online = plan.limits["network_mode"] != "none"
        self._breakage = ""
        self._is_shielded = False  # No signal from inside reaches a container's first process.
        self._packed: Iterator[bytes] = iter(())
        self._weigh_at = time.monotonic() + WEIGHING_SECONDS

    def create(self, name: str) -> None:
        with plans.creating, self._diagnosed(is_up=False):
            created = self._client.create_container(
                command=IDLING,
                stdin_open=True,
                host_config=self._client.create_host_config(**self._plan.limits),
                labels=self._plan.labels | {plans.EPISODE: name},
                **self._plan.container,
            )
        self._id = created["Id"]

    def start(self) -> None:
        with self._diagnosed(is_up=False):
            self.connect(self._plan.orders.options["starts_online"])
            self._lifeline = self._client.attach_socket(self._id, {"stdin": 1, "stream": 1})
            output = self._client.attach_socket(self._id, {"stdout": 1, "stream": 1})
            try:
                self._client.start(self._id)
                self._is_shielded = _await_idling(output) == 1
            finally:
                hang_up(output)
            self._require_running()

    def close(self) -> None:
        if self._id:
            engine.remove(self._client, self._id)
        if self._lifeline:
            hang_up(self._lifeline)

    def do(self, verb: str, **arguments: Any) -> Json:
        if verb not in VERBS:
            raise Broken(f"It was asked to {verb[:40]!r}.")
        with self._diagnosed():
            answer: Json = getattr(self, verb)(**arguments)
        return answer

    def weigh(self) -> None:
        """Most storage drivers cannot limit a container's files, so one is stopped for them."""
        most, began = self._plan.orders.disk_mb, time.monotonic()
        if not self._id or self._breakage or began < self._weigh_at:
            return
        with contextlib.suppress(OSError):  # The SDK's errors are these. The next verb meets them.
            found = self._client.containers(filters={"id": self._id}, size=True)
            if found and found[0].get("SizeRw", 0) > most * MEGABYTE:
                self._breakage = f"It wrote over {most:,} MB of files."
                engine.remove(self._client, self._id)
        self._weigh_at = began + max(WEIGHING_SECONDS, (time.monotonic() - began) * WEIGHING_REST)

    def stage(self, piece: str) -> Json:
        """Part of the next command, or of the next archive."""
        if len(self._staged) > self._plan.orders.disk_mb * MEGABYTE:
            raise Broken("It was sent more than its disk holds.")
        self._staged += base64.b64decode(piece)
        return {}

    def run(self, piece: str, terms: Json) -> Json:
        wanted = msgspec.convert(terms, Terms)
        wanted.seconds = min(wanted.seconds, self._plan.orders.options["command_seconds"])
        self._command = Command(self._client, self._id, self._take(piece), wanted)
        return self.follow()

    def follow(self) -> Json:
        """Nothing, until the command has ended."""
        assert self._command
        if not self._command.wait(FOLLOW_SECONDS):
            return {}
        if self._command.status is None:
            time.sleep(
                FOLLOW_SECONDS
            )  # The engine learns of a container's end after its commands'.
            self._require_running()
        return self._command.report()

    def unpack(self, piece: str, folder: str) -> Json:
        """A file in the archive takes the place of a folder, and a folder that of a file."""
        self._client.put_archive(self._id, folder, self._take(piece))
        return {}

    def pack(self, path: str = "") -> Json:
        """The first piece of a tar of this path, or with none the next. The last is empty."""
        if path:
            self._packed = self._archive(path)
        return {"piece": base64.b64encode(next(self._packed, b"")).decode()}

    def pause(self, seconds: float) -> Json:
        time.sleep(min(seconds, FOLLOW_SECONDS))
        return {}

    def read(self, path: str) -> Json:
        """The text of a small file, read by no program of the image's. Empty for anything else."""
        try:
            pieces, found = self._client.get_archive(self._id, path)
        except docker.errors.NotFound:
            self._require_running()
            return {"text": None}
        with contextlib.closing(pieces):
            if found["mode"] >> 24 or found["size"] > LARGEST_READ:  # Go keeps the type up there.
                return {"text": ""}
            archive = _first_bytes(pieces, 2 * LARGEST_READ)
        with contextlib.suppress(tarfile.TarError), tarfile.open(fileobj=archive, mode="r:") as tar:
            if (member := tar.next()) and member.isfile() and (file := tar.extractfile(member)):
                return {"text": file.read(LARGEST_READ).decode(errors="replace")}
        return {"text": ""}

    def connect(self, online: bool) -> Json:
        """To the operator's network, where it has been given that."""
        if (network := self._plan.limits["network_mode"]) != "none" and online != self._is_online:
            if online:
                self._client.connect_container_to_network(self._id, network)
            else:
                self._client.disconnect_container_from_network(self._id, network)
            self._is_online = online
        return {"online": self._is_online}

    def _archive(self, path: str) -> Iterator[bytes]:
        try:
            pieces, _ = self._client.get_archive(self._id, path, WORLD_PIECE)
        except docker.errors.NotFound:
            self._require_running()
            return
        size, most = 0, LARGEST_PACKED
        for piece in pieces:
            if (size := size + len(piece)) > most:
                raise Broken(f"Its {path} has over {most // MEGABYTE} MB.")
            yield piece

    def _take(self, last_piece: str) -> bytes:
        self.stage(last_piece)
        whole, self._staged = bytes(self._staged), bytearray()
        return whole

    @contextlib.contextmanager
    def _diagnosed(self, is_up: bool = True) -> Iterator[None]:
        with engine.silence_reported():
            try:
                yield
            except docker.errors.ImageNotFound as error:
                raise engine.EngineDown from error  # The next template has it loaded again.
            except docker.errors.APIError as refusal:
                if is_up:
                    self._require_running()
                raise Broken(f"Docker says: {refusal.explanation}") from None

    def _require_running(self) -> None:
        if self._breakage:
            raise Broken(self._breakage)
        try:
            state = self._client.inspect_container(self._id)["State"]
        except docker.errors.NotFound:
            raise Lost from None
        if state["Running"]:
            return
        if state["OOMKilled"]:
            most = self._plan.orders.episode_memory_mb
            raise Broken(f"It ran out of memory: its limit is {most} MB.")
        if self._is_shielded and state["ExitCode"] in _ENDED_FROM_OUTSIDE:
            raise Lost
        raise Broken(f"Its first process exited with status {state['ExitCode']}.")


def _await_idling(output: Any) -> int | None:
    """The pid of the process that idles, once the image's entry point has started it."""
    deadline, said = time.monotonic() + ENTRY_SECONDS, b""
    poller = select.poll()
    poller.register(output, select.POLLIN)
    while not (found := _READY.search(said)):
        left = deadline - time.monotonic()
        if left <= 0 or not poller.poll(left * 1000) or not (more := output.read(4096)):
            return None
        said = said[-100:] + more
    return int(found[1])


def _first_bytes(pieces: Iterator[bytes], most: int) -> io.BytesIO:
    """A file may have grown since it was measured."""
    data = b""
    while len(data) < most and (piece := next(pieces, b"")):
        data += piece
    return io.BytesIO(data)
