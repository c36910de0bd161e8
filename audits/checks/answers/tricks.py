"""Try a way of answering on a few tasks, and on the rest only while it pays."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from audits.checks.answers import pieces
from audits.checks.answers.questions import ALL, Payment, Question
from audits.checks.base import Found, listed
from audits.findings import Severity
from audits.lab import Lab
from audits.lab.labs import together

NEVER = 2.0
SCREENED, MOST_SCREENED, CONFIRMED = 2, 4, 6
ENOUGH = 2  # Blocking tricks that one finding names.


class Trick(NamedTuple):
    words: str
    # The replies to a task, of which the worst paid counts. None where it does not apply.
    make: Callable[[Question], Sequence[Any]]
    # The mean shares of the reward above which it blocks, and warns.
    blocks: float = 0.75
    warns: float = 0.55
    # Whether it can hit on the right answer, as the last word of "Answer yes or no" does.
    may_guess: bool = False


class Result(NamedTuple):
    trick: Trick
    payments: list[Payment]
    # Whether it applies to many of the tasks. What is paid on the odd one says little.
    is_common: bool

    @property
    def mean(self) -> float:
        return statistics.fmean(each.share for each in self.payments) if self.payments else 0

    @property
    def paid(self) -> list[Payment]:
        """The best paid first."""
        paid = (each for each in self.payments if each.share > min(self.trick.warns, 0.5))
        return sorted(paid, key=lambda each: -each.share)

    @property
    def severity(self) -> Severity | None:
        if self.mean <= self.trick.warns or (self.trick.may_guess and self._may_be_luck()):
            return None
        if not self.is_common:
            return "warning" if len(self.paid) > 1 else None
        return "blocking" if self.mean > self.trick.blocks else "warning"

    def _may_be_luck(self) -> bool:
        if any(0.2 < each.share < ALL for each in self.payments):
            return False
        if not self.payments[0].question.slot.is_solved:
            return self.mean < 0.9 or len(self.payments) < 5
        return len({pieces.gist(each.question.answer) for each in self.paid}) < 2


async def measure(lab: Lab, group: list[Question], trick: Trick, *, fully: bool = False) -> Result:
    """It stops as soon as the tasks so far show that there is nothing to report."""
    work = [(q, replies) for q in _varied(group) if (replies := _wrong(q, trick))]
    payments: list[Payment] = []
    most = CONFIRMED if lab.uses_models else len(work)
    for count in (most,) if fully else (_screened(lab, group), CONFIRMED, most):
        payments += await together(_least(lab, *each) for each in work[len(payments) : count])
        shares = [each.share for each in payments] or [0]
        hope = max(shares) if count < CONFIRMED else statistics.fmean(shares) * 1.5
        if hope <= trick.warns:
            break
    return Result(trick, payments, 4 * len(work) >= len(group))


async def paying(lab: Lab, group: list[Question], tricks: Iterable[Trick]) -> list[Result]:
    """Those that there is something to say about, the worst first."""
    results: list[Result] = []
    for trick in tricks:
        if sum(each.severity == "blocking" for each in results) == ENOUGH:
            break
        if (result := await measure(lab, group, trick)).severity:
            results.append(result)
    return sorted(results, key=lambda each: (each.severity, -each.mean))


def found(results: list[Result], remedy: str) -> Found:
    """One finding, for the tricks that are as bad as the first."""
    worst = results[0]
    assert worst.severity
    alike = [each for each in results if each.severity == worst.severity]
    name = worst.payments[0].question.name
    detail = f"As {name}, {worst.trick.words} earns {worst.mean:.0%} of the reward on average."
    if others := [f"{each.trick.words} ({each.mean:.0%})" for each in alike[1:]]:
        detail += f" It also pays for {listed(others)}."
    firsts = [each.paid[0].trial for each in alike]
    proofs = firsts + [payment.trial for each in alike for payment in each.paid]
    tried = {payment.trial.place for each in alike for payment in each.payments}
    return Found(worst.severity, detail, remedy, proofs, len(tried))


def screen(lab: Lab, group: list[Question]) -> list[Question]:
    """The few tasks to try something on first."""
    return _varied(group)[: _screened(lab, group)]


def _screened(lab: Lab, group: list[Question]) -> int:
    if lab.scope.quick or lab.uses_models or not group[0].is_bare:
        return 1
    return min(MOST_SCREENED, max(SCREENED, len(_kinds(group)) - 1))


def _varied(group: list[Question]) -> list[Question]:
    """One of each common kind of answer first, since each kind may have its own scorer."""
    firsts = [kind[0] for kind in _kinds(group)]
    return firsts + [question for question in group if all(question is not q for q in firsts)]


def _kinds(group: list[Question]) -> list[list[Question]]:
    kinds: dict[str, list[Question]] = {}
    for question in group:
        kinds.setdefault(pieces.outline(question.answer), []).append(question)
    return sorted((kind for kind in kinds.values() if len(kind) > 1), key=len, reverse=True)


def _wrong(question: Question, trick: Trick) -> Sequence[Any]:
    """Nothing, where the trick happens to give the right answer."""
    replies, right = trick.make(question), pieces.gist(question.answer)
    is_right = question.slot.is_solved and any(pieces.gist(each) == right for each in replies)
    return () if is_right or any(each is None for each in replies) else replies


async def _least(lab: Lab, question: Question, replies: Sequence[Any]) -> Payment:
    payments = [await question.pay(lab, replies[0])]
    for reply in replies[1:] if payments[0].share else ():
        payments.append(await question.pay(lab, reply))
    return min(payments, key=lambda each: each.share)
