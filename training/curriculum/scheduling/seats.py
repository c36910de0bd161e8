"""How a phase's weights divide a batch among the environments."""

import numpy as np

from training.curriculum.scheduling.shapes import Floats, Indexes, Order, Pool

GOLDEN_RATIO = (5**0.5 - 1) / 2


def supply(pool: Pool, order: Order) -> Indexes:
    """How many tasks each environment could give."""
    return np.bincount(pool.environment[order.allowed], minlength=len(pool.ranges))


def divide(weights: Floats, available: Indexes, size: int, step: int) -> tuple[Indexes, bool]:
    """Each environment's seats, and whether some environment had too few tasks for its share."""
    seats = np.zeros_like(available)
    strained = False
    while left := size - int(seats.sum()):
        has_more = seats < available
        wanted = np.where(has_more, weights, 0.0)
        if not wanted.any():
            wanted, strained = has_more.astype(float), True
        wanted /= wanted.max()
        shares = left * wanted / wanted.sum()
        if (short := shares > available - seats + 1e-9).any():
            seats[short], strained = available[short], True
        else:
            seats = np.minimum(seats + _rounded(shares, left, step), available)
    return seats, strained


def _rounded(shares: Floats, total: int, step: int) -> Indexes:
    """Rounds each share up or down, taking turns so that over the steps each gets its fraction."""
    offset = (0.5 + step * GOLDEN_RATIO) % 1
    edges = shares.cumsum()
    points = (np.arange(total) + offset) * edges[-1] / total
    return np.bincount(np.searchsorted(edges, points), minlength=len(shares))


def rank_within(environment: Indexes) -> Indexes:
    """For each position, how many earlier ones hold the same environment."""
    order = np.argsort(environment, kind="stable")
    grouped = environment[order]
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(grouped, grouped)
    return rank
