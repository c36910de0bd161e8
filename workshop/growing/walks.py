"""Chains of facts that lead from one thing to exactly one other."""

import itertools
import random
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from workshop.growing.facts import Fact

Walk = tuple[Fact, ...]

MOST_STEPS_TRIED = 500_000
DISTRACTORS = 12


class Graph:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self.facts = facts
        self._about = defaultdict[str, list[Fact]](list)
        ends = defaultdict[tuple[str, str], dict[str, Fact]](dict)
        for fact in facts:
            subject, relation, end = map(_key, fact)
            self._about[subject].append(fact)
            ends[subject, relation].setdefault(end, fact)
        # Through a relation with two objects, a question would have two answers.
        self._steps = defaultdict[str, list[Fact]](list)
        for (subject, _), found in ends.items():
            if len(found) == 1:
                self._steps[subject] += found.values()

    def walks(self, hops: int, most: int) -> list[Walk]:
        """From each start in turn, and the same each time."""
        starts = random.Random(0).sample(list(self._steps), len(self._steps))
        budget = iter(range(MOST_STEPS_TRIED))
        turns = itertools.zip_longest(*(self._onward((), [s], hops, budget) for s in starts))
        return list(itertools.islice(filter(None, itertools.chain.from_iterable(turns)), most))

    def evidence(self, walk: Walk) -> list[Fact]:
        """Its facts, shuffled among others about the same things and some at random."""
        rng = random.Random(str(walk))
        near = [f for step in walk for f in self._about[_key(step.subject)] if f not in walk]
        near = rng.sample(near, min(len(near), DISTRACTORS // 2))
        far = rng.sample(self.facts, min(len(self.facts), DISTRACTORS - len(near)))
        chosen = list(dict.fromkeys([*walk, *near, *far]))
        return rng.sample(chosen, len(chosen))

    def _onward(
        self, walk: Walk, seen: list[str], hops: int, budget: Iterator[int]
    ) -> Iterator[Walk]:
        if len(walk) == hops:
            yield walk
            return
        for step, _ in zip(self._steps.get(seen[-1], ()), budget, strict=False):
            if (end := _key(step.object)) not in seen:
                yield from self._onward((*walk, step), [*seen, end], hops, budget)


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
