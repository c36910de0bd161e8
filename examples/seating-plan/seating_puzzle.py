"""Generate puzzles that have one solution and no clue to spare."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

import seating_clues as kinds
from seating_clues import Clue, Kind, Seats, true_clue

NAMES = """
    Ada Amir Anouk Basil Bea Bruno Cai Cleo Cyrus Dara Dev Dmitri Edith Elio Esme Farah Felix Freya
    Gita Goran Gus Hana Hugo Idris Ines Ivo Jonas Juno Kenji Kira Kofi Lars Leila Lucia Mateo Mei
    Milo Nadia Nico Noor Olga Omar Otto Pablo Petra Priya Quinn Rafi Rosa Sana Soren Tariq Tess Uma
    Vera Viktor Wanda Wei Ximena Yara Yusuf Zane Zola
""".split()  # noqa: SIM905

DIRECT = (kinds.IN_SEAT, kinds.JUST_LEFT_OF)
RELATIVE = (kinds.LEFT_OF, kinds.BESIDE, kinds.AT_AN_END)
INDIRECT = (kinds.NOT_IN_SEAT, kinds.APART, kinds.GAP, kinds.BETWEEN)
TANGLED = (kinds.CLOSER, kinds.BESIDE_ONE)

# The number of guests, and the kinds of clue on offer.
LEVELS: dict[int, tuple[int, tuple[Kind, ...]]] = {
    1: (3, DIRECT),
    2: (4, DIRECT + RELATIVE),
    3: (5, DIRECT + RELATIVE + INDIRECT),
    4: (6, DIRECT + RELATIVE + INDIRECT + TANGLED),
    5: (7, RELATIVE + INDIRECT + TANGLED),
    6: (8, RELATIVE + INDIRECT + TANGLED),
}


@dataclass(frozen=True)
class Puzzle:
    order: list[str]
    clues: list[Clue]
    sentences: list[str]


def generate(level: int, seed: int) -> Puzzle:
    rng = Random(seed)
    size, offered = LEVELS[level]
    order = rng.sample(NAMES, size)
    seats = {guest: seat for seat, guest in enumerate(order, start=1)}
    clues: list[Clue] = []
    while not has_one_solution(order, clues):
        clues += [true_clue(rng.choice(offered), seats, rng) for _ in order]
    clues = without_redundancy(order, clues)
    rng.shuffle(clues)
    return Puzzle(order, clues, [clue.word(rng) for clue in clues])


def without_redundancy(guests: Sequence[str], clues: list[Clue]) -> list[Clue]:
    for index in reversed(range(len(clues))):
        others = clues[:index] + clues[index + 1 :]
        if has_one_solution(guests, others):
            clues = others
    return clues


def has_one_solution(guests: Sequence[str], clues: Sequence[Clue]) -> bool:
    return len(list(islice(solutions(guests, clues), 2))) == 1


def solutions(guests: Sequence[str], clues: Sequence[Clue]) -> Iterator[Seats]:
    """Seat the guests one by one, checking each clue once everyone in it is seated."""
    # The most mentioned go first, so that dead ends show early.
    mentions = Counter(guest for clue in clues for guest in clue.guests)
    queue = sorted(guests, key=lambda guest: -mentions[guest])
    due = {g: [clue for clue in clues if max(clue.guests, key=queue.index) == g] for g in queue}

    def extend(seats: Seats, free: set[int]) -> Iterator[Seats]:
        if not free:
            yield seats
            return
        guest = queue[len(seats)]
        for seat in free:
            trial = {**seats, guest: seat}
            if all(clue.holds(trial) for clue in due[guest]):
                yield from extend(trial, free - {seat})

    return extend({}, set(range(1, len(guests) + 1)))
