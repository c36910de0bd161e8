"""The one live episode, behind every door: one thing at a time, each stored before its reply."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Protocol, TypeVar

from django.utils import timezone

from episodes import reporting, runners
from episodes.models import Episode, Opening, Recurrence, Status
from episodes.playables import Playable
from episodes.playthrough import FINISHED, GRADING, RUNNING, TRUNCATED, Playthrough, PromptForm
from episodes.replaying import rebuilding
from episodes.rewards.grader import Grader
from episodes.rewards.ungraded import Unit
from episodes.runners import Faulted, GroupScore, Loss, Reply
from episodes.shapes import Action, Fault, Json, Message, Transition
from episodes.starting.setups import Setup
from episodes.storing import rows
from episodes.storing.journal import Conflict, Journal, NotStored
from episodes.verifiers import score_group
from episodes.worlds import moving
from inference.calling import Caller
from nodes import logs, tallies
from rollyard import HubError
from sandboxes.forks import Fork

Result = TypeVar("Result")

# How long a close waits for a call that is still running.
CLOSING_SECONDS = 2

# The outage may be why the client left, so the episode is not graded as abandoned.
DESERTED = Fault("hub", "crash", "The hub was away while it ran, and its client did not play on.")


class Ended(HubError):
    def __init__(self, record: Episode) -> None:
        detail = str(record.fault or f"The episode has ended: it is {record.status}.")
        super().__init__(409, "episode_ended", detail, "Start another episode.")
        self.fault = record.fault


class OutOfOrder(HubError):
    def __init__(self, seq: int, expected: int) -> None:
        detail = f"This step has seq {seq}, and the next one must have {expected}."
        super().__init__(409, "wrong_seq", detail, "Number steps from 0, and send them in turn.")


class Moved(HubError):
    def __init__(self) -> None:
        super().__init__(503, "not_here", "Another gateway holds this episode.", "Try again.")


class Host(Protocol):
    """What an episode needs of its gateway."""

    journal: Journal
    models: Caller
    grader: Grader

    def watch(self, episode: "LiveEpisode") -> None: ...

    def release(self, episode: "LiveEpisode", fork: Fork | None) -> None: ...


class LiveEpisode(Playthrough):
    keeps_world = True

    def __init__(self, record: Episode, opening: Opening, playable: Playable, host: Host) -> None:
        super().__init__(record, opening, playable, caller=host.models)
        self.lock = reporting.Turn(record.id)
        self.is_stored = True
        self.has_moved = False  # Another gateway took it over.
        # There has been an outage or a take-over, and its client has not played on since.
        self.awaits_client = False
        self.model_calls = 0  # That its agent is waiting for, in a recording.
        self._host = host
        self._closing = False
        self._is_end_reported = False
        self._ending = ""  # The status that it will have once it is no longer `grading`.

    async def start(self, setup: Setup) -> list[rows.Row]:
        """Reset the environment, and return what to store: a failed episode, if that went wrong."""
        logs.episode.set(self.record.id)
        may_retry = not rebuilding.objection(self.playable.release)
        for attempt in range(1, rebuilding.ATTEMPTS + 1):
            try:
                await self.reset(setup)
                if self.record.door != Episode.Door.ORS:
                    await self.fetch_prompt("messages")
                break
            except Faulted as faulted:
                if isinstance(faulted.fault, Loss) and may_retry and attempt < rebuilding.ATTEMPTS:
                    await self.end_process()
                    continue
                self.break_off(faulted.fault)
                self.record.ended_at = timezone.now()
                break
        return self.first_rows()

    @contextlib.contextmanager
    def awaiting_model(self) -> Iterator[None]:
        """It is not idle meanwhile, or a slow engine would have it graded as abandoned."""
        self.model_calls += 1
        try:
            yield
        finally:
            self.model_calls -= 1
            self.used_at = time.monotonic()

    def first_rows(self) -> list[rows.Row]:
        return [rows.new_episode(self.record), self._opening_row()]

    async def prompt(self, form: PromptForm) -> list[Message]:
        """Fetched only when asked for, and only once: some environments reset in `get_prompt`."""
        self.awaits_client = False
        async with self.lock:
            if form not in self.prompts:
                self._require_running()
                if fault := await self._despite_losses(lambda: self._try_prompt(form)):
                    await self.fail(fault)
                    raise Ended(self.record)
                await self._store([self._opening_row()])
            return self.prompts[form]

    async def step(
        self, action: Action, seq: int | None = None, resume_token: str = ""
    ) -> Transition:
        """Run the next step, and return once it is stored. One that faults is stored too."""
        self.awaits_client = False
        async with self.lock:
            is_retry = seq is not None and seq < self.record.step_count
            if not is_retry:  # That has a stored reply, even while the episode is being closed.
                self._require_running()
            if seq is not None and seq != self.record.step_count:
                raise OutOfOrder(seq, self.record.step_count)
            began = time.monotonic()
            outcome = await self._despite_losses(lambda: self.act(action, resume_token))
            done = await self.settle(action, outcome, resume_token, time.monotonic() - began)
            tallies.STEPS.add(time.monotonic() - began)
            return done

    async def settle(
        self, action: Action, outcome: Reply | Fault, resume_token: str, seconds: float
    ) -> Transition:
        """Judge what a step did, and store it together with the end that it may have brought."""
        done = self.judge(action, outcome)
        if done.status == Status.FAILED:
            self._await_examination()
        entry = [rows.step(self.record, done, resume_token, seconds, self.secrecy.from_storage)]
        await self._store(entry if done.status == RUNNING else entry + self._end_rows())
        return done

    def grade(self, status: str) -> None:
        """What a verifier or its group has yet to decide has no reward until then."""
        super().grade(status)
        record = self.record
        if self.playable.plan or (self.tally.total is None and self._awaits_group()):
            self._ending = status
            record.status, record.reward, record.success = GRADING, None, None

    async def score_group(self, candidates: list[Json]) -> list[GroupScore]:
        """Raises `Faulted`. The episode only carries the request, so it fails only by dying."""
        async with self.lock:
            if self.fork is None:
                raise Ended(self.record)
            try:
                return (await self.ask({"op": "score_group", "candidates": candidates})).scores
            except Faulted as faulted:
                raise Faulted(self.fit_to_show(faulted.fault)) from None

    async def close(self, fault: Fault | None = None, status: str = Status.ABANDONED) -> None:
        """The client has left. Stop the episode, and grade it as it stands unless told a fault."""
        is_first, self._closing = not self._closing, True
        patience = None
        if is_first and self.lock.locked():  # A second close must not cut short the first.
            patience = asyncio.get_running_loop().call_later(CLOSING_SECONDS, self._interrupt)
        async with self.lock:
            if patience:
                patience.cancel()
            await self._recover_if_dead()
            if self.record.status == RUNNING:
                for last_work in (self.grade_as_it_stands, self.save_world):
                    fault = fault or await self._despite_losses(last_work)
                await self._abandon(fault, status)
            self.release()
        if self.has_moved:
            raise Moved

    async def hang_up(self) -> None:
        """Close for a client that cannot say why it leaves. An outage may have driven it away."""
        await self.close(DESERTED if self.awaits_client else None)

    async def check_process(self) -> None:
        """Deal with a process that died between steps, before a close could grade the episode."""
        async with self.lock:
            with contextlib.suppress(HubError):
                await self._recover_if_dead()

    async def recover(self, fault: Fault) -> None:
        """With no process to go on in: rebuild one that was lost, or else fail."""
        try:
            await self._rebuild(fault)
        except Faulted as faulted:
            await self.fail(faulted.fault)

    async def fail(self, fault: Fault) -> None:
        if self.record.status == RUNNING:
            self.break_off(fault)
            await self._store(self._end_rows())

    async def dismiss(self, fault: Fault) -> None:
        """End an episode that its player did not choose to leave. That is nothing to grade."""
        async with self.lock:
            with contextlib.suppress(HubError):
                await self.fail(fault)
            self.release()

    async def store_failure(self) -> None:
        """For an episode that the journal refused something of. It may refuse this too."""
        with contextlib.suppress(NotStored):
            try:
                await self._host.journal.store(self._end_rows())
            except Conflict:
                self.has_moved = True
            self.is_stored = True
            self.let_go_if_ended()

    def release(self) -> None:
        fork, self.fork = self.fork, None
        self._host.release(self, fork)

    async def release_when_free(self) -> None:
        async with self.lock:
            self.release()

    def let_go_if_ended(self) -> None:
        status = self.record.status
        if status != RUNNING and self.is_stored and not (self._is_end_reported or self.has_moved):
            self._is_end_reported = True
            self._report_end()
        # Clients score a group through a session that may have ended already.
        may_score = self.tools.supports_score_group and self.record.door == Episode.Door.ORS
        if status != RUNNING and not (may_score and status in (FINISHED, TRUNCATED, GRADING)):
            self.release()

    def _report_end(self) -> None:
        """A member that failed has nothing to grade, but its group may have waited for it."""
        record = self.record
        if record.status != GRADING:
            reporting.ended(record)
        if record.group and self._awaits_group():
            self._host.grader.wake(Unit(record.group, is_group=True), self.secrecy)
        elif record.status == GRADING:
            self._host.grader.wake(Unit(record.id), self.secrecy)

    def _awaits_group(self) -> bool:
        record, plan = self.record, self.playable.plan
        if not record.group:
            return False
        kinds = ["pairwise"] if "rubric_version" in record.config else ["pairwise", "rubric"]
        return bool(plan and plan.uses(*kinds)) or score_group.applies(record, self.playable)

    async def _abandon(self, fault: Fault | None, status: str) -> None:
        if fault:
            self.break_off(fault)
        else:
            self.grade(status)
        if self.record.fault and self.opening.failed_to_settle:
            self._await_examination()
        settled = [self._opening_row()] if self.playable.settles else []
        await self._store(settled + self._end_rows())

    def _await_examination(self) -> None:
        """The agent may have provoked the fault."""
        unfit = rebuilding.objection(self.playable.release)
        self.record.fault_recurrence = Recurrence.UNKNOWN if unfit else Recurrence.PENDING

    async def _try_prompt(self, form: PromptForm) -> Fault | None:
        try:
            await self.fetch_prompt(form)
        except Faulted as faulted:
            return faulted.fault
        return None

    async def _despite_losses(self, work: Callable[[], Awaitable[Result]]) -> Result | Fault:
        """Whatever the work did went with its sandbox, so in the rebuilt one it runs just once."""
        for _ in range(rebuilding.ATTEMPTS):
            if not isinstance(outcome := await work(), Loss):
                return outcome
            try:
                await self._rebuild(outcome)
            except Faulted as faulted:
                return faulted.fault
        return await work()

    async def _recover_if_dead(self) -> None:
        if not (self.fork and self.fork.channel.error):
            return
        if self.record.status == RUNNING:
            await self.recover(await runners.why_lost(self.fork))
        else:
            self.release()

    async def _rebuild(self, fault: Fault) -> None:
        if not isinstance(fault, Loss) or (self.fork and self.fork.was_killed):
            raise Faulted(fault)
        with reporting.rebuild(self.record):
            await rebuilding.rebuild(self, fault)
        self.used_at = time.monotonic()
        self._host.watch(self)
        await self._store([rows.changed_episode(self.record)])

    def _interrupt(self) -> None:
        if self.fork:
            self.fork.kill()

    def _opening_row(self) -> rows.Row:
        self.hide_private_fields()
        return rows.opening(self.record, self.opening, self.secrecy.from_storage)

    def _end_rows(self) -> list[rows.Row]:
        record, with_group = self.record, self._awaits_group()
        record.ended_at = timezone.now()
        saved = moving.end_rows(record, self.snapshot)
        ended = [rows.changed_episode(record), *saved]
        if record.reward is not None:
            ended.append(rows.score(record, self.tally.components()))
        if record.status == GRADING or (with_group and record.reward is not None):
            ended.append(rows.ungraded(record, self._ending, with_group=with_group))
        return ended

    async def _store(self, entry: list[rows.Row]) -> None:
        try:
            await self._host.journal.store(entry)
        except NotStored as error:
            # The process is now ahead of the trajectory, so the episode cannot go on.
            self.record.step_count -= sum(row.insert is rows.STEP for row in entry)
            self.record.fail(Fault("hub", "exception", f"The hub could not store it: {error}"))
            self.record.fault_recurrence, self.is_stored = "", False
            await self.store_failure()
            refusal = HubError(503, "not_stored", str(self.record.fault))
            raise Moved() if self.has_moved else refusal from None
        finally:
            self.let_go_if_ended()

    def _require_running(self) -> None:
        if self.has_moved:
            raise Moved
        if self.record.status != RUNNING:
            raise Ended(self.record)
        if self._closing:
            hint = "Start another episode."
            raise HubError(409, "episode_ended", "The episode is being closed.", hint)
