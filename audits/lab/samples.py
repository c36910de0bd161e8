"""Which tasks an audit plays."""

import itertools
import random
from collections.abc import Iterator, Sequence

from audits.findings import Place
from environments.variants import Split


def draw(splits: Sequence[Split], solved: Sequence[Place], count: int) -> list[Place]:
    """From each split in turn, and from the tasks that a stored episode has solved."""
    sources = [iter(solved), *map(_shuffled, sorted(splits, key=lambda s: s.type != "train"))]
    places: dict[Place, None] = {}
    for place in itertools.chain.from_iterable(itertools.zip_longest(*sources)):
        if len(places) == count:
            break
        if place:
            places[place] = None
    return list(places)


def _shuffled(split: Split) -> Iterator[Place]:
    """A list may be sorted by kind or by difficulty. One that is endless is not."""
    positions: Sequence[int] = range(split.count)
    if split.count <= 1_000_000:
        positions = random.Random(0).sample(positions, min(split.count, 5_000))
    return (Place(split.name, position) for position in positions)
