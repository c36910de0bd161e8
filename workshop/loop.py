"""The loop of every workshop run: ask, take the code, measure, store, and feed back.

A run's state is its stored rounds. So a job that was interrupted or paused calls the same
functions again, and no reply is paid for twice.
"""

import abc
import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from environments.contents import diffs
from inference.calling import Caller
from inference.models import Model
from inference.shapes import Completion, Json, ModelFailed
from jobs import loops
from jobs.leases import Lease, LeaseLost
from jobs.lifecycle import JobFailed
from jobs.models import storable
from sandboxes import backends
from workshop.models import Round, Run
from workshop.replies import Problem

LONGEST_REPLY, MOST_LINES = 400_000, 5_000
LONGEST_PROBLEM = 8_000
# A reply with less room than this would only be cut off.
FEWEST_REPLY_TOKENS = 256
CHARACTERS_A_TOKEN = 3


class Budget(NamedTuple):
    """Of one arm."""

    rounds: int
    # Of all prompts and replies. None is no limit.
    tokens: int | None = None
    max_tokens: int = 4096


class Measurer(abc.ABC):
    @abc.abstractmethod
    def measure(self, round: Round) -> Json:
        """Raises `Problem`, and then whatever it has put in `round.measured` is kept."""


class Brief(Measurer):
    """What one kind of run asks for, and how it judges what it gets."""

    # Further fields of each chat completion, such as `temperature`.
    sampling: Json = {}

    @abc.abstractmethod
    def prompt(self, earlier: Sequence[Round]) -> list[Json]:
        """The next round's messages, with what was learnt from the earlier ones."""

    @abc.abstractmethod
    def code(self, reply: str, earlier: Sequence[Round]) -> str:
        """Raises `Problem`."""

    @abc.abstractmethod
    def is_done(self, rounds: Sequence[Round]) -> bool:
        """Asked after each round."""

    def diff(self, before: str, after: str) -> str:
        return diffs.unified(before, after)


def require_isolation() -> None:
    if not backends.current().isolates:
        raise JobFailed(
            "This hub does not isolate episodes, so it runs no code that a model wrote. "
            "Its operator can install bubblewrap or Docker."
        )


def revise(lease: Lease, run: Run, brief: Brief, budget: Budget, arm: str = "") -> list[Round]:
    """Until the brief is done or the budget is spent. A model that fails raises `JobFailed`."""
    rounds = list(run.rounds.filter(arm=arm))
    while True:
        if rounds and not rounds[-1].ended_at:
            _measure(lease, brief, rounds[-1])
        if (rounds and brief.is_done(rounds)) or len(rounds) >= budget.rounds:
            return rounds
        round = Round(run=run, arm=arm, number=len(rounds) + 1, prompt=brief.prompt(rounds))
        if not (room := _room(budget, rounds, round.prompt)):
            lease.log(f"The budget of {budget.tokens:,} tokens has no room for another round.")
            return rounds
        _write(lease, brief, round, rounds, room)
        rounds.append(round)


def measure_given(lease: Lease, run: Run, brief: Measurer, code: str, arm: str = "") -> Round:
    """An arm's only round, for code that no model wrote."""
    with holding(lease):
        round, _ = run.rounds.get_or_create(arm=arm, number=1, defaults={"code": storable(code)})
    if not round.ended_at:
        _measure(lease, brief, round)
    return round


@contextlib.contextmanager
def holding(lease: Lease) -> Iterator[None]:
    """A transaction that only the job's present worker gets into, and that no cancel overtakes."""
    with transaction.atomic():
        lease.job.owner.lock()
        if not lease.held.exists():
            raise LeaseLost
        yield


def why_it_stopped(budget: Budget, rounds: Sequence[Round]) -> str:
    """For a brief that is not done."""
    if len(rounds) >= budget.rounds:
        spent = f"Its {budget.rounds} rounds are spent." if budget.rounds > 1 else "It had 1 round."
    else:
        spent = f"Its budget of {budget.tokens:,} tokens has no room for round {len(rounds) + 1}."
    last = rounds[-1].problem.partition("\n")[0] if rounds else ""
    return f"{spent} In the last: {last}" if last else spent


def _room(budget: Budget, rounds: Sequence[Round], prompt: list[Json]) -> int:
    if budget.tokens is None:
        return budget.max_tokens
    left = budget.tokens - sum(map(tokens, rounds)) - estimate(prompt)
    return min(left, budget.max_tokens) if left >= FEWEST_REPLY_TOKENS else 0


def tokens(round: Round) -> int:
    """An endpoint that reports no usage is held to the budget too."""
    return round.tokens or estimate([*round.prompt, {"content": round.reply}])


def estimate(messages: list[Json]) -> int:
    return sum(len(str(message["content"])) for message in messages) // CHARACTERS_A_TOKEN


def _write(lease: Lease, brief: Brief, round: Round, earlier: Sequence[Round], room: int) -> None:
    assert round.run.model
    progress = lease.held.values_list("progress", flat=True).first() or 0
    lease.begin(f"Asking the model for {round}", progress)
    request = brief.sampling | {"messages": round.prompt, "max_tokens": room}
    completion = _ask(lease, round.run.model, request)
    round.reply = storable(completion.text[:LONGEST_REPLY])
    round.charge(completion.usage)
    try:
        _require_whole(completion, room)
        round.code = brief.code(round.reply, earlier)
    except Problem as problem:
        _end(lease, round, str(problem))
        return
    if before := next((each.code for each in reversed(earlier) if each.code), ""):
        round.diff = brief.diff(before, round.code)
    with holding(lease):
        round.save()


def _require_whole(completion: Completion, room: int) -> None:
    if completion.finish_reason == "length":
        raise Problem(f"The reply was cut off at {room:,} tokens. Write less.")
    if len(completion.text) > LONGEST_REPLY or completion.text.count("\n") > MOST_LINES:
        limits = f"{LONGEST_REPLY:,} characters or {MOST_LINES:,} lines"
        raise Problem(f"The reply has more than {limits}. Write less.")


def _measure(lease: Lease, brief: Measurer, round: Round) -> None:
    try:
        round.measured = brief.measure(round)
    except Problem as problem:
        _end(lease, round, str(problem))
    else:
        _end(lease, round)


def _end(lease: Lease, round: Round, problem: str = "") -> None:
    round.problem, round.ended_at = storable(problem[:LONGEST_PROBLEM]), timezone.now()
    with holding(lease):
        round.save()
    if problem:
        lease.log(f"{str(round).capitalize()}: {round.problem}")


def _ask(lease: Lease, model: Model, request: Json) -> Completion:
    model.refresh_from_db()
    if model.retired_at:
        raise JobFailed(f"The model {model.name} was removed.")
    try:
        return loops.run(_while_held(lease, model, request))
    except ModelFailed as failure:
        raise JobFailed(f"The model failed. {failure}") from None


async def _while_held(lease: Lease, model: Model, request: Json) -> Completion:
    async with Caller() as caller:
        return await loops.while_held(lease, caller.chat(model, request))
