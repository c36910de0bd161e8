"""One episode's sandboxes: starting, using and ending them."""

import asyncio
import shutil
import time
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings

from accounts.models import User
from episodes import outages, runners
from episodes.models import Episode
from episodes.playables import Playable
from episodes.runners import Errand, Faulted, Loss
from episodes.shapes import Fault, Json
from episodes.shells import wishes
from episodes.shells.seating import NoRoom, Seating, process_name, process_names
from episodes.shells.wishes import Plan, Unmet
from episodes.starting.forking import keyed
from episodes.starting.seats import Seats
from rollyard import HubError
from sandboxes.forks import Fork
from sandboxes.processes import SandboxFailed

UNSEEDED = "a sandbox for commands"
LOST = Loss("sandbox", "crash", "The sandbox for its commands was lost.")
GIVEN_UP = Fault("hub", "crash", "It stopped waiting for its sandbox while the hub was away.")
MOST_SHORTFALLS = 20
MOST_OUTPUT_BYTES = 32 * 1024 * 1024  # Of one command.
# No errand waits for a command, but one may hash a large file on a crowded machine.
ANSWER_SECONDS = 120


class Shells:
    # The hub's own replays have none: they take room, and are never refused it.
    _seating: Seating | None = None
    were_used = False
    were_wrecked = False  # One died, and was not killed from outside.

    def __init__(self, episode: str, record: Episode, playable: Playable) -> None:
        self._episode, self._record, self._playable = episode, record, playable
        self._forks: dict[str, Fork] = {}

    def reserve(self, seats: Seats, player: User) -> list[UUID]:
        """Count toward this player's quota. Returns the seats to admit with the episode's own."""
        self._seating = Seating(seats, player)
        return self._seating.reserve(self._episode, self._playable)

    def release(self, spawn: Callable[[Coroutine[Any, Any, None]], None]) -> None:
        if self._seating:
            self._seating.leave()
        if self._forks:
            spawn(self.stop_all())

    async def run(self, errand: Errand, *, may_refuse: bool) -> Json:
        """Raises `Faulted`. With `may_refuse`, a lack of room is a `HubError` for the caller."""
        self.were_used = True
        if errand.kind == "give_up":
            raise Faulted(GIVEN_UP)
        if errand.slot >= settings.SANDBOXES_EACH:
            raise _unmet(f"An episode may have {settings.SANDBOXES_EACH} at once.")
        name = process_name(self._episode, errand.slot)
        if errand.kind == "use":
            work = {"op": "work", "number": errand.number, "request": errand.request}
            return await self._ask(name, work, ANSWER_SECONDS)
        await self._stop(name)  # Before an open too: the last gateway may have died in it.
        return await self._open(name, errand.request, may_refuse) if errand.kind == "open" else {}

    async def adopt(self, keys: Mapping[str, str], seats: Seats) -> None:
        """Reach the sandboxes that the last gateway started, given their templates' keys."""
        self._seating = Seating(seats, self._record.player_id)
        self.were_used = "sandbox" in self._record.config
        for name in process_names(self._episode)[1:]:
            if name in keys:
                self.were_used = True
                await self._seating.resume(name, self._playable)
                if fork := await self._playable.forks.find(name, keys[name]):
                    self._forks[name] = fork

    async def stop_all(self) -> None:
        for name in list(self._forks):
            await self._stop(name)

    async def _plan(self, request: Json) -> Plan:
        release = self._playable.release
        try:
            if "workstation" in request:
                return await outages.outlast(wishes.plan_workstation, request, release)
            return wishes.plan(request, release)
        except Unmet as unmet:
            raise _unmet(str(unmet)) from None

    async def _open(self, name: str, request: Json, may_refuse: bool) -> Json:
        plan = await self._plan(request)
        deadline = time.monotonic() + self._record.config["step_timeout"]
        while True:
            try:
                await self._start(name, plan)
                break
            except HubError as refusal:
                if may_refuse:
                    raise
                if time.monotonic() > deadline:
                    detail = f"It could not be given a sandbox. {refusal.detail}"
                    raise Faulted(NoRoom("hub", "timeout", detail)) from None
            await asyncio.sleep(0.5)
        self._note(plan.shortfalls)
        return plan.findings or {}

    async def _start(self, name: str, plan: Plan) -> None:
        try:
            if self._seating:
                await self._seating.admit(name, self._playable)
            if not await self._fork(name, plan):  # An idle template may stop just as it is asked.
                await self._fork(name, plan)
            folder = "" if plan.is_isolated else _make_folder(name)
        except outages.ERRORS:
            raise outages.database_away() from None
        except (SandboxFailed, OSError) as failure:
            raise _unmet(str(failure).splitlines()[-1]) from None
        limits = {"seconds": settings.COMMAND_SECONDS, "output_bytes": MOST_OUTPUT_BYTES}
        variables = plan.variables | ({"HOME": folder} if folder else {})
        task = {"folder": folder, "variables": variables, "limits": limits}
        blank = dict.fromkeys(["secrecy", "variant", "place", "secrets", "toolset"])
        await self._ask(name, {"op": "start", **blank, "seed": 0, "task": task}, ANSWER_SECONDS)

    async def _fork(self, name: str, plan: Plan) -> bool:
        """Whether its template was still there."""
        await self._stop(name)
        with self._playable.forks.holding(name):
            fork = self._forks[name] = await self._playable.forks.start(*keyed(plan.spec), name)
        try:
            wake = {"op": "wake", "variables": {}, "watch": False}
            await self._ask(name, wake, settings.LOAD_SECONDS)
        except Faulted:
            if fork.link.is_open:
                raise
            return False
        return True

    async def _ask(self, name: str, request: Json, seconds: float) -> Json:
        if not (fork := self._forks.get(name)):
            raise Faulted(LOST)
        try:
            return (await runners.ask(fork, request, seconds)).answer
        except Faulted as faulted:
            is_crash = faulted.fault.kind == "crash" and not isinstance(faulted.fault, Loss)
            self.were_wrecked |= is_crash and request["op"] == "work"
            raise Faulted(_of_the_sandbox(faulted.fault)) from None

    async def _stop(self, name: str) -> None:
        if fork := self._forks.pop(name, None):
            await self._playable.forks.end(fork)
            if _folder(name).exists():
                await asyncio.to_thread(shutil.rmtree, _folder(name), ignore_errors=True)

    def _note(self, shortfalls: list[str]) -> None:
        config = self._record.config  # A replay's is its original's, so it is not changed in place.
        noted = list(dict.fromkeys([*config.get("sandbox", ()), *shortfalls]))
        self._record.config = config | {"sandbox": noted[:MOST_SHORTFALLS]}


def _unmet(reason: str) -> Faulted:
    return Faulted(Fault("sandbox", "crash", f"A sandbox could not be made. {reason}"))


def _of_the_sandbox(fault: Fault) -> Fault:
    if isinstance(fault, Loss):
        return LOST
    cause = fault.detail.replace("The episode's", "Its").replace("The episode", "It")
    return Fault("sandbox", "crash", f"The sandbox for its commands failed. {cause}")


def _folder(name: str) -> Path:
    """Where a sandbox that is not isolated works."""
    return settings.SCRATCH_DIR / f"shell-{name}"


def _make_folder(name: str) -> str:
    _folder(name).mkdir(exist_ok=True)
    return str(_folder(name))
