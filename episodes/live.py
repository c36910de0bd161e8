"""The one live episode. Limits, faults, rewards and storage are decided here, for every door."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Literal

from django.utils import timezone

from environments import answers, lookup
from environments.variants import Tools
from episodes import rows, runners
from episodes.grading import Tally
from episodes.journal import Journal, NotStored
from episodes.models import Episode, Opening, Status
from episodes.playables import Playable
from episodes.runners import Faulted, GroupScore, Reply
from episodes.secrecy import Secrecy, discreet
from episodes.shapes import Action, Fault, Json, Message, Task, TextBlock, Transition
from rollyard import HubError
from sandboxes.forks import Fork

PromptForm = Literal["messages", "blocks"]

# How long a close waits for a call that is still running.
CLOSING_SECONDS = 2

# Plain strings: these are compared and stored on every step.
RUNNING, FINISHED, TRUNCATED = Status.RUNNING.value, Status.FINISHED.value, Status.TRUNCATED.value


class Ended(HubError):
    def __init__(self, record: Episode) -> None:
        detail = str(record.fault or f"The episode has ended: it is {record.status}.")
        super().__init__(409, "episode_ended", detail, "Start another episode.")
        self.fault = record.fault


class OutOfOrder(HubError):
    def __init__(self, seq: int, expected: int) -> None:
        detail = f"This step has seq {seq}, and the next one must have {expected}."
        super().__init__(409, "wrong_seq", detail)


class LiveEpisode:
    def __init__(
        self,
        record: Episode,
        opening: Opening,
        playable: Playable,
        journal: Journal,
        on_release: Callable[["LiveEpisode", Fork | None], None],
    ) -> None:
        self.record = record
        self.opening = opening
        self.playable = playable
        self.tools = lookup.find_variant(playable.release, record.variant).tools
        self.tally = Tally(playable.release.manifest.verifier)
        self.prompts: dict[PromptForm, list[Message]] = {}
        self.secrecy = Secrecy()
        self.used_at = time.monotonic()
        self.lock = asyncio.Lock()
        self.fork: Fork | None = None
        self.is_stored = True
        self._journal = journal
        self._on_release = on_release
        self._closing = False

    async def start(self, task: Task, secrets: Json, variables: Json, *, prompt: bool) -> None:
        """Reset the environment and store the episode, as failed if that went wrong."""
        record = self.record
        request = {
            "op": "start",
            "variant": record.variant,
            "task": task.spec,
            "place": None if task.handed_back else (task.split, task.index),
            "seed": record.seed,
            "secrets": secrets,
            "secrecy": self.secrecy,
            "toolset": record.config.get("toolset"),
        }
        try:
            self.fork = await self.playable.fork(record.id.hex, variables)
            reply = await self._ask(request)
            self._open_with(reply.tools)
            self.opening.task = next(iter(reply.tasks), self.opening.task)
            if prompt:
                await self._fetch_prompt("messages")
        except Faulted as faulted:
            self._break_off(faulted.fault)
            record.ended_at = timezone.now()
        await self._journal.store([rows.new_episode(record), self._opening_row()])
        self._let_go_if_ended()

    async def prompt(self, form: PromptForm) -> list[Message]:
        """Fetched only when asked for, and only once: some environments reset in `get_prompt`."""
        async with self.lock:
            if form not in self.prompts:
                self._require_running()
                try:
                    await self._fetch_prompt(form)
                except Faulted as faulted:
                    await self.fail(faulted.fault)
                    raise Ended(self.record) from None
                await self._store([self._opening_row()])
            return self.prompts[form]

    async def step(
        self, action: Action, seq: int | None = None, resume_token: str = ""
    ) -> Transition:
        """Run the next step, and return once it is stored. One that faults is stored too."""
        async with self.lock:
            self._require_running()
            expected = self.record.step_count
            if seq is not None and seq != expected:
                raise OutOfOrder(seq, expected)
            request = {"op": "step", "seq": expected, "action": action, "token": resume_token}
            began = time.monotonic()
            outcome: Reply | Fault
            try:
                outcome = await self._ask(request, calls=len(action.calls))
            except Faulted as faulted:
                outcome = faulted.fault
            return await self.settle(action, outcome, resume_token, time.monotonic() - began)

    async def settle(
        self, action: Action, outcome: Reply | Fault, resume_token: str, seconds: float
    ) -> Transition:
        """Judge what a step did, and store it together with the end that it may have brought."""
        done = self._judge(action, outcome)
        entry = [rows.step(self.record, done, resume_token, seconds, self.secrecy.from_storage)]
        await self._store(entry if done.status == RUNNING else entry + self._end_rows())
        return done

    async def score_group(self, candidates: list[Json]) -> list[GroupScore]:
        """Raises `Faulted`. The episode only carries the request, so it fails only by dying."""
        async with self.lock:
            if self.fork is None:
                raise Ended(self.record)
            try:
                return (await self._ask({"op": "score_group", "candidates": candidates})).scores
            except Faulted as faulted:
                raise Faulted(self._fit_to_show(faulted.fault)) from None

    async def close(self) -> None:
        """The client has left. Grade the episode as it stands, and stop whatever it is doing."""
        self._closing = True
        patience = None
        if self.lock.locked():
            patience = asyncio.get_running_loop().call_later(CLOSING_SECONDS, self._interrupt)
        async with self.lock:
            if patience:
                patience.cancel()
            if self.fork and self.fork.channel.error:
                await self.fail(await runners.why_lost(self.fork))
            elif self.record.status == RUNNING:
                self._grade(Status.ABANDONED)
                await self._store(self._end_rows())
            self.release()

    async def check_process(self) -> None:
        """Fail the episode if its process died between steps, before a close could grade it."""
        async with self.lock:
            if self.fork and self.fork.channel.error:
                with contextlib.suppress(HubError):
                    await self.fail(await runners.why_lost(self.fork))
                self.release()

    async def fail(self, fault: Fault) -> None:
        if self.record.status == RUNNING:
            self._break_off(fault)
            await self._store(self._end_rows())

    async def revoke(self) -> None:
        """End an episode whose player has lost the right to it. That is nothing to grade."""
        async with self.lock:
            with contextlib.suppress(HubError):
                await self.fail(
                    Fault("hub", "exception", "Its player lost access to the environment.")
                )
            self.release()

    async def store_end(self) -> None:
        """Try again to store the failure that an outage of the database caused."""
        await self._journal.store(self._end_rows())

    def release(self) -> None:
        fork, self.fork = self.fork, None
        self._on_release(self, fork)

    async def _ask(self, request: Json, calls: int = 1) -> Reply:
        assert self.fork
        seconds = self.record.config["step_timeout"] * (calls or 1)
        try:
            return self.secrecy.from_player.struct(await runners.ask(self.fork, request, seconds))
        finally:
            self.used_at = time.monotonic()

    async def _fetch_prompt(self, form: PromptForm) -> None:
        reply = await self._ask({"op": "prompt", "form": form})
        self._open_with(reply.tools)
        system = self.playable.release.manifest.harness.system_prompt
        messages = [Message("system", [TextBlock(system)])] if system else []
        self.prompts[form] = messages + reply.messages
        if self.opening.messages is None:
            self.opening.messages, self.opening.prompt_form = self.prompts[form], form
            self.opening.prompted_at = self.record.step_count

    def _open_with(self, tools: Tools | None) -> None:
        self.tools = tools or self.tools
        if tools and self.record.step_count == 0:
            self.opening.tools = tools

    def _judge(self, action: Action, outcome: Reply | Fault) -> Transition:
        record = self.record
        seq, record.step_count = record.step_count, record.step_count + 1
        if isinstance(outcome, Reply) and len(outcome.messages) != max(1, len(action.calls)):
            outcome = Fault("environment", "bad_transition", "Not every call got one answer.")
        if isinstance(outcome, Reply):
            try:
                reward = self.tally.add(outcome.messages)
            except OverflowError as error:
                outcome = Fault("environment", "bad_reward", str(error))
        if isinstance(outcome, Fault):
            self._break_off(outcome)
            return Transition(seq, action, [], None, None, record.status)
        self.tools = outcome.tools or self.tools
        if any(message.finished for message in outcome.messages):
            self._grade(FINISHED)
        elif record.step_count >= record.config["max_steps"]:
            self._grade(TRUNCATED)
        return Transition(seq, action, outcome.messages, outcome.tools, reward, record.status)

    def _grade(self, status: str) -> None:
        self.record.status = status
        self.record.reward, self.record.success = self.tally.grade(finished=status == FINISHED)

    def _interrupt(self) -> None:
        if self.fork:
            self.fork.kill()

    def _break_off(self, fault: Fault) -> None:
        """End with no reward. If the hub killed it for a client that left, nobody is at fault,
        but nobody knows what the unfinished call would have earned either."""
        if self.fork and self.fork.was_killed and fault.source == "sandbox":
            self.record.status = Status.ABANDONED
        else:
            self.record.fail(self._fit_to_show(fault))

    def _fit_to_show(self, fault: Fault) -> Fault:
        return discreet(self.secrecy.from_storage.struct(fault), self.playable.release.manifest)

    def _opening_row(self) -> rows.Row:
        # Before the mask, which could rename a field. Its index makes the whole task again.
        if self.opening.task and self.record.index is not None:
            rules = self.playable.release.manifest.tasks
            self.opening.task = answers.without_private(rules, self.opening.task)
        return rows.opening(self.record, self.opening, self.secrecy.from_storage)

    def _end_rows(self) -> list[rows.Row]:
        self.record.ended_at = timezone.now()
        ended = [rows.ended_episode(self.record)]
        if self.record.reward is not None:
            ended.append(rows.score(self.record))
        return ended

    async def _store(self, entry: list[rows.Row]) -> None:
        try:
            await self._journal.store(entry)
        except NotStored as error:
            # The process is now ahead of the trajectory, so the episode cannot go on.
            self.record.step_count -= sum(row.insert is rows.STEP for row in entry)
            self.record.fail(Fault("hub", "exception", f"The hub could not store it: {error}"))
            self.is_stored = False
            raise HubError(503, "not_stored", str(self.record.fault)) from None
        finally:
            self._let_go_if_ended()

    def _let_go_if_ended(self) -> None:
        status = self.record.status
        # Clients score a group through a session that may have ended already.
        may_score = self.tools.supports_score_group and self.record.door == Episode.Door.ORS
        if status != RUNNING and not (may_score and status in (FINISHED, TRUNCATED)):
            self.release()

    def _require_running(self) -> None:
        if self.record.status != RUNNING:
            raise Ended(self.record)
        if self._closing:
            raise HubError(409, "episode_ended", "The episode is being closed.")
