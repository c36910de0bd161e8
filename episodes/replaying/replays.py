"""Play a stored episode's actions again. Replay, branching and recovery all rest on this."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import cast

import msgspec
from msgspec import Struct

from environments import masking
from episodes import shells
from episodes.models import GRADED, Episode, Opening, Status, Step
from episodes.playables import Playable
from episodes.playthrough import RUNNING, Playthrough, PromptForm
from episodes.replaying import differences
from episodes.replaying.differences import Difference
from episodes.runners import Faulted, Loss
from episodes.shapes import Fault, Json, ModelCall, Transition
from episodes.shells import NoRoom
from episodes.showing import trajectories
from episodes.starting.setups import NotReplayable, Setup
from rollyard import HubError

STEPS_AT_ONCE = 100
# Watching for unseeded chance slows an environment, and must not time it out.
WATCHED_PATIENCE = 4


class Verdict(Struct):
    matches: bool
    steps: int
    difference: Difference | None
    # What the environment used that its seed does not decide.
    unseeded: str | None


class Script:
    """The first `length` steps of a stored episode."""

    def __init__(
        self, record: Episode, opening: Opening, length: int, *, to_the_end: bool = False
    ) -> None:
        self.record, self.opening, self.length = record, opening, length
        self.settles = to_the_end and opening.settlement is not None

    async def steps(self) -> AsyncIterator[Step]:
        start = 0
        while count := min(STEPS_AT_ONCE, self.length - start):
            if not (steps := await asyncio.to_thread(trajectories.read, self.record, start, count)):
                raise NotReplayable(f"Step {start} is not stored.")
            for step in steps:
                yield step
            start += len(steps)

    async def require_verbatim(self) -> None:
        """With a secret's mark in its place, an action would lead to some other state."""
        detail = "An action or the task held a secret, and was stored without it."
        if masking.has_mark(self.opening.task):
            raise NotReplayable(detail)
        async for step in self.steps():
            if masking.has_mark(step.action):
                raise NotReplayable(detail)

    def playthrough(self, playable: Playable, name: str) -> Playthrough:
        """The same episode from its start, to be played in the process of this name."""
        same = ("id", "variant", "split", "index", "seed", "config", "world_id", "world_version")
        record = Episode(**{field: getattr(self.record, field) for field in same})
        record.writes_world = self.record.writes_world and self.record.status == Status.FAILED
        return Playthrough(record, Opening(task=self.opening.task), playable, name)

    @property
    def failed_to_open(self) -> bool:
        """In the reset, or in a prompt that an ORS client asked for later."""
        if not (fault := self.record.fault) or self.opening.messages is not None:
            return False
        if self.record.failed_in_grading or self.opening.failed_to_settle:
            return False
        return self.length == self.record.step_count and (
            self.length == 0 or fault.kind == "bad_reset"
        )


async def check(again: Playthrough, setup: Setup, script: Script) -> Verdict:
    """Play as far as the first difference. Raises `Faulted` if the sandbox is lost meanwhile."""
    async with contextlib.aclosing(_Rerun(again, script, watch=True).play(setup)) as found:
        difference = await anext(found, None)
    unseeded = None
    if again.fork and not again.fork.channel.error:
        unseeded = (await again.ask({"op": "stop_watching"})).unseeded
    again.patience = 1
    again.models.go_live()
    if again.shells.were_used:  # Their commands have the real clock and real chance, unwatched.
        unseeded = shells.UNSEEDED
    unseeded = unseeded or await again.playable.unseeded_at_import()
    return Verdict(difference is None, again.record.step_count, difference, unseeded)


async def play_out(again: Playthrough, setup: Setup, script: Script) -> None:
    """Play every action, whatever the answers."""
    async for _ in _Rerun(again, script, watch=False).play(setup):
        pass


def interrupted(fault: Fault) -> HubError:
    """For a caller who asked for a replay that could not be played to its end."""
    if isinstance(fault, Loss | NoRoom):
        return HubError(503, "interrupted", f"The replay broke off. {fault.detail}", "Try again.")
    return NotReplayable(f"The replay broke off. {fault.detail}")


class _Rerun:
    def __init__(self, again: Playthrough, script: Script, *, watch: bool) -> None:
        self.again, self.script, self.watch = again, script, watch

    async def play(self, setup: Setup) -> AsyncGenerator[Difference]:
        async with contextlib.aclosing(self._compare(setup)) as compared:
            async for difference in compared:
                if difference:
                    yield difference
                if self.again.record.status != RUNNING:
                    return

    async def _compare(self, setup: Setup) -> AsyncGenerator[Difference | None]:
        script = self.script
        self.again.models.replay(msgspec.convert(script.opening.model_calls or [], list[ModelCall]))
        yield await self._open(setup)
        await self._prompt_again()
        async for step in script.steps():
            if step.status == Status.ABANDONED:  # Stopped halfway, so it has no result.
                return
            yield await self._step(step.transition)
            if script.opening.prompted_at == step.seq + 1:
                yield await self._open()
            await self._prompt_again()
        if script.failed_to_open and script.length:
            yield await self._open()
        if script.settles:
            yield await self._settle()

    async def _settle(self) -> Difference | None:
        again, script, fails = self.again, self.script, self.script.opening.failed_to_settle
        self._allow_time(fails)
        if fault := await again.grade_as_it_stands():
            self._raise_if_lost(fault, fails)
            again.break_off(fault)
        replayed = again.secrecy.from_storage.json(again.opening.settlement)
        return differences.first(
            None,
            _cause(script.record.fault if fails else None)
            | {"settlement": script.opening.settlement},
            _cause(fault) | {"settlement": replayed},
        )

    async def _open(self, setup: Setup | None = None) -> Difference | None:
        """Reset, given a setup, and ask for the prompt if the player did so at this point."""
        again, script, recorded = self.again, self.script, self.script.opening
        fails = script.failed_to_open and again.record.step_count == script.length
        prompted = recorded.prompted_at == again.record.step_count
        self._allow_time(fails)
        try:
            if setup:
                await again.reset(setup, watch=self.watch)
            if prompted or fails:
                await again.fetch_prompt(cast(PromptForm, recorded.prompt_form or "messages"))
        except Faulted as faulted:
            self._raise_if_lost(faulted.fault, fails)
            again.break_off(faulted.fault)
        if fails or again.record.fault:
            faults = (script.record.fault if fails else None), again.record.fault
            return differences.first(None, *map(_cause, faults))
        again.hide_private_fields()
        mask, replayed = again.secrecy.from_storage, again.opening
        shown = ("task", "tools", "messages") if prompted else ("task", "tools")
        return differences.first(
            None,
            {name: getattr(recorded, name) for name in shown},
            {name: mask.json(getattr(replayed, name), free=name == "task") for name in shown},
        )

    async def _prompt_again(self) -> None:
        """An ORS client may ask in both forms. The second is not stored, and may change things."""
        recorded = self.script.opening
        if recorded.prompted_again_at == self.again.record.step_count:
            other: PromptForm = "blocks" if recorded.prompt_form == "messages" else "messages"
            await self.again.fetch_prompt(other)

    async def _step(self, recorded: Transition) -> Difference | None:
        again, fails = self.again, recorded.status == Status.FAILED
        self._allow_time(fails)
        again.models.replay(recorded.model_calls)
        outcome = await again.act(recorded.action, wait=False)
        self._raise_if_lost(outcome, fails)
        replayed = again.secrecy.from_storage.struct(again.judge(recorded.action, outcome))
        if recorded.status == Status.GRADING and replayed.status in GRADED:
            replayed.status = recorded.status  # A replay asks no judge.
        return differences.first(
            recorded.seq,
            _cause(self.script.record.fault if fails else None) | _result(recorded),
            _cause(again.record.fault) | _result(replayed),
        )

    def _allow_time(self, fails: bool) -> None:
        self.again.patience = WATCHED_PATIENCE if self.watch and not fails else 1

    def _raise_if_lost(self, outcome: object, fails: bool) -> None:
        """That says nothing about the episode, unless the same befell it at this point."""
        fault = self.script.record.fault
        if isinstance(outcome, Loss | NoRoom) and not (
            fails and fault and fault.source == outcome.source
        ):
            raise Faulted(outcome)


def _cause(fault: Fault | None) -> Json:
    """Without its detail, which may quote an address or a line of the runner."""
    return {"fault": fault and {"source": fault.source, "kind": fault.kind}}


def _result(done: Transition) -> Json:
    return {name: getattr(done, name) for name in ("messages", "tools", "reward", "status")}
