"""One episode of an audit. It follows the rules of any other, and remembers its own steps."""

import dataclasses
import time
from collections.abc import Iterable

import msgspec
from django.utils import timezone

from audits.findings import Place
from audits.lab import actions
from episodes.models import Episode, Opening, Status
from episodes.playables import Playable
from episodes.playthrough import RUNNING, Playthrough
from episodes.rewards.grading import Grade
from episodes.runners import NOT_MADE, Faulted, Loss
from episodes.shapes import Action, Fault, Json, Message, Transition
from episodes.shells import NoRoom
from episodes.starting.setups import Setup
from episodes.verifiers.attempts import last_word
from episodes.verifiers.base import Attempt, Blameless, Component, Verdict
from inference.calling import Caller


class Skipped(Exception):
    """A check cannot run. The message says why, and what would let it."""


class Unpaid(Skipped):
    """It would call a model, and this audit does not pay for that."""


@dataclasses.dataclass(frozen=True)
class Probe:
    """How a trial departs from an ordinary episode."""

    hash_seed: int = 0
    unseeded: bool = False
    # Its process may take other episodes.
    shared: bool = False
    # `Trial.ran_marker` tells whether code that holds this text was run.
    marker: str = ""
    # In place of the release's limit on a step.
    seconds: float | None = None
    # For one that only looks around: no verifier is run after it.
    ungraded: bool = False
    # A call to a model fails, and so costs nothing.
    without_models: bool = False


class Trial(Playthrough):
    def __init__(
        self, record: Episode, playable: Playable, caller: Caller, probe: Probe, nice: int
    ) -> None:
        super().__init__(record, Opening(episode_id=record.id), playable, caller=caller)
        if probe.without_models:
            self.models.replay([])
        self.probe, self._nice = probe, nice
        self.place = Place(record.split, record.index or 0)
        self.steps: list[Transition] = []
        self.seconds: list[float] = []
        self.ran_marker = False
        self.verdict: Component | None = None
        self._extra = 0  # Steps past the end.
        self.host: Trial | None = None  # Whose process it shares.

    @property
    def prompt(self) -> str:
        return actions.text_of(self.opening.messages or [])

    @property
    def actions(self) -> list[Action]:
        return [step.action for step in self.steps]

    @property
    def is_running(self) -> bool:
        return self.record.status == RUNNING

    @property
    def has_ended(self) -> bool:
        """By the environment's own word, and not by a limit, a fault or the audit's leaving."""
        return bool(self.steps) and actions.has_ended(self.steps[-1])

    @property
    def reward(self) -> float | None:
        return self.record.reward

    @property
    def fault(self) -> Fault | None:
        return self.record.fault

    def note(self, sentence: str) -> None:
        """Tell whoever reads it why a plain replay may differ."""
        notes = [self.record.config.get("probe", ""), sentence]
        self.record.config = self.record.config | {"probe": " ".join(notes).strip()}

    async def begin(self, setup: Setup) -> None:
        try:
            await self.reset(setup)
            await self.fetch_prompt("messages")
        except Faulted as faulted:
            if (faulted.fault.source, faulted.fault.detail) == ("sandbox", NOT_MADE):
                raise  # None of the release's code has run, so it is not to blame.
            self._fail(faulted.fault)

    async def begin_process(self, setup: Setup, *, watch: bool) -> None:
        if self.host:
            self.fork = self.host.fork
            return
        await super().begin_process(setup, watch=watch)
        probe = self.probe
        if self._nice or probe.unseeded or probe.marker:
            await self.inquire(
                "prepare", nice=self._nice, unseeded=probe.unseeded, marker=probe.marker
            )

    async def step(self, action: Action) -> Transition:
        began = time.monotonic()
        await self._take_seat()
        if isinstance(outcome := await self.act(action, wait=False), Fault):
            _require_blame(outcome)
        self.steps.append(self.judge(action, outcome))
        self.seconds.append(time.monotonic() - began)
        return self.steps[-1]

    async def follow(self, planned: Iterable[Action]) -> list[Transition]:
        """Take these steps, for as long as the episode runs."""
        first = len(self.steps)
        for action in planned:
            if not self.is_running:
                break
            await self.step(action)
        return self.steps[first:]

    async def step_past_the_end(self, action: Action) -> list[Message]:
        """What another host might let a client do. It is no part of the trajectory."""
        request = {"op": "step", "seq": self.record.step_count + self._extra, "action": action}
        self._extra += 1
        try:
            return (await self.ask(request)).messages
        except Faulted as faulted:
            _require_blame(faulted.fault)
            return []

    async def inquire(self, what: str, **details: object) -> Json:
        """See `runner/probing/`. Raises `Faulted`."""
        return (await self.ask({"op": "probe", "do": what, **details})).answer

    async def stated_solution(self) -> list[Action] | None:
        """Raises `Faulted`."""
        stated = (await self.inquire("solution")).get("actions")
        try:
            return msgspec.convert(stated, list[Action] | None)
        except msgspec.ValidationError as error:
            detail = f"Its solution is not a list of (tool, input) pairs: {error}"
            raise Faulted(Fault("environment", "bad_transition", detail)) from None

    async def reset(self, setup: Setup, *, watch: bool = False) -> None:
        if self.host:
            self.fork = self.host.fork
            await self._take_seat()
        await super().reset(setup, watch=watch)

    async def leave(self) -> None:
        """Grade it as it stands, as when a client closes."""
        if self.probe.marker and self.fork and not self.fork.channel.error:
            self.ran_marker = bool((await self.inquire("report")).get("ran_marker"))
        if self.is_running:
            await self._take_seat()
            if fault := await self.grade_as_it_stands():
                self._fail(fault)
            else:
                self.grade(Status.ABANDONED)
        self.record.ended_at = timezone.now()

    async def tear_down(self) -> None:
        """As another host would, between two episodes of one process."""
        await self._take_seat()
        await self.inquire("tear_down")

    async def end_process(self) -> None:
        if self.host:
            self.fork = None
        await super().end_process()

    def attempt(self, task: Json) -> Attempt:
        own: Grade = self.tally.grade(finished=self.has_ended)
        prompt = self.opening.messages or []
        return Attempt(self.record, task, prompt, self.steps, last_word(self.steps), own)

    def accept(self, verdict: Verdict) -> None:
        if isinstance(verdict, Fault):
            self._fail(verdict)
        else:
            self.verdict = verdict
            self.record.reward, self.record.success = verdict.reward, verdict.success

    async def _take_seat(self) -> None:
        if self.probe.shared:
            seat = self.record.id.int % 2**48 if self.host else 0
            await self.inquire("switch", seat=seat, seed=self.record.seed)

    def _fail(self, fault: Fault) -> None:
        _require_blame(fault)
        self.break_off(fault)


def _require_blame(fault: Fault) -> None:
    """A fault of the hub's says nothing about the release, for or against."""
    if isinstance(fault, Loss | NoRoom | Blameless) or fault.source in ("hub", "model"):
        raise Faulted(fault)
