"""What a clue can say, when it is true, and how it is worded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random

Seats = Mapping[str, int]


@dataclass(frozen=True)
class Kind:
    # Takes the seat of each guest named, then the clue's number.
    test: Callable[..., bool]
    guests: int
    wordings: tuple[str, ...]
    numbers: Callable[[int], range] = lambda size: range(1)


@dataclass(frozen=True)
class Clue:
    kind: Kind
    guests: tuple[str, ...]
    number: int

    def holds(self, seats: Seats) -> bool:
        return self.kind.test(*[seats[guest] for guest in self.guests], self.number)

    def word(self, rng: Random) -> str:
        return rng.choice(self.kind.wordings).format(*self.guests, n=self.number)


def true_clue(kind: Kind, seats: Seats, rng: Random) -> Clue:
    while True:
        guests = tuple(rng.sample(sorted(seats), kind.guests))
        clue = Clue(kind, guests, rng.choice(kind.numbers(len(seats))))
        if clue.holds(seats):
            return clue


IN_SEAT = Kind(
    test=lambda a, n: a == n,
    guests=1,
    wordings=("{0} sits in seat {n}.", "Seat {n} is reserved for {0}."),
    numbers=lambda size: range(1, size + 1),
)
NOT_IN_SEAT = Kind(
    test=lambda a, n: a != n,
    guests=1,
    wordings=("{0} is not in seat {n}.", "Seat {n} goes to someone other than {0}."),
    numbers=lambda size: range(1, size + 1),
)
AT_AN_END = Kind(
    test=lambda a, last: a in (1, last),
    guests=1,
    wordings=("{0} sits at one end of the row.", "{0} has only one neighbour."),
    numbers=lambda size: range(size, size + 1),
)
JUST_LEFT_OF = Kind(
    test=lambda a, b, _: a + 1 == b,
    guests=2,
    wordings=("{0} sits directly left of {1}.", "{1} sits directly right of {0}."),
)
LEFT_OF = Kind(
    test=lambda a, b, _: a < b,
    guests=2,
    wordings=(
        "{0} sits somewhere left of {1}.",
        "{1} sits somewhere right of {0}.",
        "{0} has a lower seat number than {1}.",
        "{1} has a higher seat number than {0}.",
    ),
)
BESIDE = Kind(
    test=lambda a, b, _: abs(a - b) == 1,
    guests=2,
    wordings=("{0} sits next to {1}.", "{0} and {1} came together and sit side by side."),
)
APART = Kind(
    test=lambda a, b, _: abs(a - b) > 1,
    guests=2,
    wordings=("{0} is not next to {1}.", "{0} and {1} have quarrelled and are not neighbours."),
)
GAP = Kind(
    test=lambda a, b, n: abs(a - b) == n + 1,
    guests=2,
    wordings=(
        "Exactly {n} guests sit between {0} and {1}.",
        "{0} and {1} have exactly {n} seats between them.",
    ),
    numbers=lambda size: range(2, size - 1),
)
BETWEEN = Kind(
    test=lambda a, b, c, _: min(b, c) < a < max(b, c),
    guests=3,
    wordings=(
        "{0} sits somewhere between {1} and {2}.",
        "A note passed along the row from {1} to {2} goes through {0}.",
    ),
)
CLOSER = Kind(
    test=lambda a, b, c, _: abs(a - b) < abs(a - c),
    guests=3,
    wordings=("{0} sits closer to {1} than to {2}.", "{0} sits further from {2} than from {1}."),
)
BESIDE_ONE = Kind(
    test=lambda a, b, c, _: (abs(a - b) == 1) != (abs(a - c) == 1),
    guests=3,
    wordings=(
        "{0} sits next to {1} or {2}, but not both.",
        "Exactly one of {1} and {2} is a neighbour of {0}.",
    ),
)
