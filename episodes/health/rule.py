"""Whether a release's fault rate is over its threshold, in a way that no one caller decides.

A caller cannot hide faults, since the rate is also taken without them, and for each caller alone.
Nor can one invent them: repeats weigh little, and faults that only a stranger meets are doubted.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from episodes.health.rates import Rate, pooled

Item = TypeVar("Item")

FEWEST_EPISODES = 30
# Of each caller: how many episodes are looked at, and how many of them may be of one task.
LATEST, LATEST_OF_A_TASK = 500, 30
# All of a caller's episodes of one task weigh as much as this many.
TASK_WEIGHT = 3
# Others confirm a caller's faults with this many of their own, or deny a writer's by finishing.
CONFIRMING, DENYING = 3, 5
# Faults that nobody confirms have to be on this many tasks.
SPREAD = 5


class Outcome(NamedTuple):
    task: Hashable
    is_fault: bool = False
    # Something that the caller sent may have caused the fault.
    is_suspect: bool = False
    # The very same actions did no harm in another episode.
    is_ordinary: bool = False


class Caller(NamedTuple):
    outcomes: Sequence[Outcome]
    finished: int
    is_writer: bool = False


class Assessment(NamedTuple):
    # The one that is over the threshold, or else that of all callers together.
    rate: Rate
    is_over: bool
    # Not just short of proof, but plainly under the threshold. In between, a mark stays as it is.
    is_under: bool
    set_aside: int
    # One caller alone would be over the threshold, had nothing been set aside.
    is_disputed: bool


def latest(
    newest_first: Iterable[Item], task: Callable[[Item], Hashable], tasks: int
) -> list[Item]:
    """Those of one caller's episodes that are looked at."""
    most = max(LATEST_OF_A_TASK, math.ceil(LATEST / max(1, tasks)))
    seen: defaultdict[Hashable, int] = defaultdict(int)
    kept = []
    for item in newest_first:
        seen[task(item)] += 1
        if seen[task(item)] <= most:
            kept.append(item)
    return kept[:LATEST]


def assess(callers: Sequence[Caller], threshold: float, tasks: int) -> Assessment:
    rule = _Rule(threshold, max(1, tasks))
    plain = [_weighed(caller.outcomes, rule.task_weight) for caller in callers]
    rates, set_aside, is_disputed = [], 0, False
    for place, caller in enumerate(callers):
        is_confirmed = rule.confirm(_without(plain, place))
        finished = sum(other.finished for other in _without(callers, place))
        kept, weight = rule.admit(caller, is_confirmed, finished)
        rate = _weighed(kept, weight)
        set_aside += len(caller.outcomes) - len(kept)
        if rule.is_over(plain[place]) and not rule.is_over(rate):
            is_disputed = True  # What is left of their episodes would flatter the release.
        else:
            rates.append(rate)
    everyone, views = pooled(rates), rule.views(rates)
    over = next(filter(rule.is_over, views), None)
    telling = [view for view in views if _is_enough(view)] or [everyone] * is_disputed
    is_under = bool(telling) and all(view.value <= threshold for view in telling)
    return Assessment(over or everyone, bool(over), is_under, set_aside, is_disputed)


class _Rule(NamedTuple):
    threshold: float
    tasks: int

    @property
    def task_weight(self) -> int:
        """More where tasks are few, or such a release could never have enough episodes."""
        return max(TASK_WEIGHT, math.ceil(2 * FEWEST_EPISODES / self.tasks))

    def is_over(self, rate: Rate) -> bool:
        return _is_enough(rate) and rate.interval[0] > self.threshold

    def views(self, rates: list[Rate]) -> list[Rate]:
        """Of all callers, of all but the one who lowers the rate most, and of each."""
        soundest_first = sorted(rates, key=lambda rate: rate.faults - self.threshold * rate.of)
        return [pooled(rates), pooled(soundest_first[1:]), *rates]

    def confirm(self, others: list[Rate]) -> bool:
        views = (view for view in self.views(others) if view.faults >= CONFIRMING)
        return any(view.interval[0] > self.threshold for view in views)

    def admit(
        self, caller: Caller, is_confirmed: bool, others_finished: int
    ) -> tuple[Sequence[Outcome], float]:
        """A caller's outcomes that count, and the most that one task's may weigh."""
        if caller.is_writer:  # They could as well yank it.
            is_denied = not is_confirmed and others_finished >= DENYING
            return caller.outcomes, self.task_weight if is_denied else math.inf
        if is_confirmed:
            return caller.outcomes, self.task_weight
        faults = [each for each in caller.outcomes if _stands(each, others_finished)]
        sound = [each for each in caller.outcomes if not each.is_fault]
        return sound + faults * self._is_spread(faults), self.task_weight

    def _is_spread(self, faults: list[Outcome]) -> bool:
        broken = len({each.task for each in faults})
        return broken >= SPREAD or broken > self.threshold * self.tasks


def _stands(unconfirmed: Outcome, others_finished: int) -> bool:
    """A few episodes that went well, such as its author's trials, do not show that it is sound."""
    is_plausible = unconfirmed.is_ordinary and others_finished < FEWEST_EPISODES
    return unconfirmed.is_fault and (is_plausible or not unconfirmed.is_suspect)


def _weighed(outcomes: Iterable[Outcome], most: float) -> Rate:
    by_task = defaultdict(list)
    for outcome in outcomes:
        by_task[outcome.task].append(outcome.is_fault)
    weights = ((min(len(each), most), each) for each in by_task.values())
    return pooled([Rate(weight * sum(each) / len(each), weight) for weight, each in weights])


def _is_enough(rate: Rate) -> bool:
    return rate.of >= FEWEST_EPISODES


def _without(items: Sequence[Item], place: int) -> list[Item]:
    return [*items[:place], *items[place + 1 :]]
