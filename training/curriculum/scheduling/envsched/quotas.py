"""Which tasks a batch still has room for, and what gives way when it has room for none."""

from math import ceil

import numpy as np

from training.curriculum.scheduling.memory import Memory
from training.curriculum.scheduling.shapes import Indexes, Mask, Pool
from training.curriculum.scheduling.strategy import Request

# The paper's caps are for a batch of 64. Each is here with the fewest environments that fill one.
FIRST_STEP_CAP = 2, 32
STEP_CAP = 4, 18
THREE_STEP_CAP = 11, 18
# The rules that may give way, in the order in which they do.
YIELDING = ("progress_filter", "three_step_cap", "step_cap", "repeat_limit")


def scaled(cap: tuple[int, int], size: int, environments: int) -> int:
    tasks, needed = cap
    return ceil(tasks * size * needed / (64 * min(environments, needed)))


class Selections(Memory):
    """What has been chosen, whether or not its results ever came."""

    kept = ("count", "last_two")

    def __init__(self, tasks: int) -> None:
        self.count = np.zeros(tasks, np.int32)
        self.last_two = np.full((2, tasks), -3)

    def add(self, step: int, tasks: Indexes) -> None:
        self.count[tasks] += 1
        self.last_two[0, tasks] = self.last_two[1, tasks]
        self.last_two[1, tasks] = step

    def recent(self, now: int) -> Indexes:
        """In how many of the two steps before this one each task was chosen."""
        times: Indexes = (self.last_two >= now - 2).sum(axis=0)
        return times


class Quotas:
    def __init__(self, pool: Pool, request: Request, recent: Indexes) -> None:
        self.environment = pool.environment
        self.free = request.allowed.copy()
        self.relaxed: set[str] = set()
        self.taken = np.zeros(len(pool.ranges), np.intp)
        self.seats = request.seats
        # A phase's weights say what each environment gives, in place of the caps.
        self.caps = self._caps(request, recent) if self.seats is None else {}
        # For each rule, the tasks that it lets through.
        self.rules = {"repeat_limit": recent < 2}
        self.rules |= {rule: (cap > 0)[self.environment] for rule, cap in self.caps.items()}
        if self.seats is not None:
            self.free &= (self.seats > 0)[self.environment]

    def _caps(self, request: Request, recent: Indexes) -> dict[str, Indexes]:
        count = len(self.taken)
        active = np.count_nonzero(np.bincount(self.environment[self.free]))
        cap = STEP_CAP if request.step else FIRST_STEP_CAP
        per_step = scaled(cap, request.size, int(active))
        per_three = scaled(THREE_STEP_CAP, request.size, int(active))
        if active < cap[1] and per_step > scaled(cap, request.size, cap[1]):
            self.relaxed.add("scaled_caps")
        used = np.bincount(self.environment, recent, count).astype(np.intp)
        return {"three_step_cap": per_three - used, "step_cap": np.full(count, per_step)}

    def eligible(self, progressing: Mask | None = None) -> Indexes:
        """The tasks that break no rule, or else those that break only the first to give way."""
        rules = self.rules if progressing is None else {**self.rules, YIELDING[0]: progressing}
        passing = self.free
        for rule in reversed(YIELDING):
            if rule not in rules:
                continue
            if (stricter := passing & rules[rule]).any():
                passing = stricter
            else:
                self.relaxed.add(rule)
        return np.flatnonzero(passing)

    def take(self, task: int) -> None:
        home = self.environment[task]
        self.free[task] = False
        self.taken[home] += 1
        if self.seats is not None and self.taken[home] == self.seats[home]:
            self.free &= self.environment != home
        for rule, cap in self.caps.items():
            if self.taken[home] == cap[home]:
                self.rules[rule] &= self.environment != home

    def report(self) -> list[str]:
        return [rule for rule in ("scaled_caps", *YIELDING) if rule in self.relaxed]
