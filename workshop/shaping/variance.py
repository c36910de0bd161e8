"""How much of a result is the function's doing, and how much the training seed's."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple


class Split(NamedTuple):
    """Two variances, which add up to that of one training of one new function."""

    function: float
    seed: float

    @property
    def function_share(self) -> float | None:
        """None where every score was the same."""
        total = self.function + self.seed
        return self.function / total if total else None


def split(scores: Sequence[Sequence[float]]) -> Split | None:
    """By one-way random-effects analysis. A row is one function, trained on seeds of its own.

    The spread of the rows' means is partly the seeds' luck, and that part is taken out of it.
    None without two functions, or without a function that has two scores.
    """
    rows = [row for row in scores if row]
    sizes = [len(row) for row in rows]
    count, functions = sum(sizes), len(rows)
    if functions < 2 or count == functions:
        return None
    rows = [[score - rows[0][0] for score in row] for row in rows]  # Equal scores give exactly 0.
    centre, means = fmean(score for row in rows for score in row), list(map(fmean, rows))
    pairs = list(zip(rows, means, strict=True))
    within = sum((score - mean) ** 2 for row, mean in pairs for score in row) / (count - functions)
    between = sum(len(row) * (mean - centre) ** 2 for row, mean in pairs) / (functions - 1)
    seeds_each = (count - sum(size**2 for size in sizes) / count) / (functions - 1)
    return Split(max(0.0, (between - within) / seeds_each), within)
