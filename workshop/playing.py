"""Play a release's tasks in the run's own worker, by script or by a model. Nothing is stored."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from audits import running
from audits.findings import Scope
from audits.lab import Lab, Trial
from audits.lab.labs import Bench
from environments.models import Release
from episodes.playables import Playable
from episodes.runners import NOT_MADE, OUT_OF_MEMORY, Faulted
from episodes.shapes import Action
from episodes.verifiers.base import Means
from evaluations.definitions import Harness
from evaluations.harness.asking import Asker
from evaluations.harness.playing import Player
from inference.calling import Caller
from inference.models import Model
from inference.shapes import Completion, ContextFull, Json, ModelFailed
from jobs.leases import Lease
from jobs.lifecycle import JobFailed
from rollyard import types
from workshop import loop
from workshop.loop import Budget
from workshop.models import Round
from workshop.replies import Problem

Result = TypeVar("Result")

AT_ONCE = 4
MOST_TURNS = 50


class BudgetSpent(Problem):
    pass


class Purse:
    """What a round's measurement may spend on models."""

    def __init__(self, round: Round, budget: Budget) -> None:
        self.round, self.budget = round, budget
        self._before = sum(map(loop.tokens, round.run.rounds.exclude(id=round.id)))
        self._unreported = loop.tokens(round) - round.tokens

    async def chat(self, caller: Caller, model: Model, request: Json) -> Completion:
        most = self.budget.tokens
        if most is not None and self._before + self.round.tokens + self._unreported >= most:
            raise BudgetSpent(f"The budget of {most:,} tokens ran out before the checks had ended.")
        reply = await caller.chat(model, request)
        if not reply.usage.input_tokens + reply.usage.output_tokens:
            self._unreported += loop.estimate([*request["messages"], {"content": reply.text}])
        self.round.charge(reply.usage)
        return reply


@contextlib.contextmanager
def spending(round: Round, budget: Budget) -> Iterator[Purse]:
    """What was spent is stored with the round, however the block ends."""
    try:
        yield Purse(round, budget)
    finally:
        round.save(update_fields=["input_tokens", "output_tokens", "cost"])


def in_lab(lease: Lease, release: Release, work: Callable[[Lab], Awaitable[Result]]) -> Result:
    """The release must have its environment, owner and build at hand."""

    async def opened(playable: Playable) -> Result:
        async with Caller() as caller:
            means = Means(playable, caller, release.environment.owner)
            bench = Bench(Scope(), means, lease.job.created_by_id, {}, asyncio.Semaphore(AT_ONCE))
            lab = Lab(bench, release.variants[0], {})
            try:
                return await work(lab)
            except Problem:
                for trial in lab.trials:
                    require_sandbox(trial)
                raise

    try:
        return running.play(lease, release, opened)
    except ModelFailed as failure:
        raise JobFailed(f"A model failed. {failure}") from None
    except Faulted as faulted:
        if faulted.fault.source == "hub" or faulted.fault.detail == NOT_MADE:
            raise JobFailed(str(faulted.fault)) from None
        raise Problem(str(faulted.fault)) from None


def require_sandbox(trial: Trial) -> None:
    """An episode that never got one says nothing about what the model wrote."""
    fault = None if trial.steps else trial.fault
    if fault and fault.source == "sandbox" and not fault.detail.startswith(OUT_OF_MEMORY):
        raise JobFailed(f"The hub could not start an episode. {fault.detail}")


async def let_play(lab: Lab, trial: Trial, model: Model, purse: Purse) -> None:
    """As in an evaluation, with its harness."""
    settings = Harness(max_turns=MOST_TURNS, max_tokens=purse.budget.max_tokens)
    chat = functools.partial(purse.chat, lab.means.caller, model)
    if trial.is_running:
        with contextlib.suppress(ContextFull):
            await Player(_Seat(trial), Asker(chat, settings, str(trial.place)), settings).play()


class _Seat:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.prompt = _as(list[types.Message], trial.opening.messages or [])
        self.terminal_tool = _as(types.TerminalTool | None, trial.tools.terminal_tool)
        self.steps: list[types.Step] = []

    @property
    def tools(self) -> list[types.Tool]:
        offered: list[types.Tool] = _as(list[types.Tool], self._trial.tools.tools)
        return offered

    @property
    def done(self) -> bool:
        return not self._trial.is_running

    async def step(
        self, text: str | None, calls: Iterable[types.Call], *, turn: types.Turn | None
    ) -> types.Step:
        taken = await self._trial.step(_as(Action, {"text": text, "calls": list(calls)}))
        messages = _as(list[types.Message], taken.messages)
        return types.Step(taken.seq, types.Action(text, list(calls)), messages, taken.status)


def _as(shape: Any, value: object) -> Any:
    return msgspec.convert(msgspec.to_builtins(value), shape)
