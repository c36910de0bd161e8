"""From a task's history and its neighbours' to the variance that its next group should have."""

from collections.abc import Sequence

import numpy as np

from training.curriculum.scheduling.envsched.history import Evidence
from training.curriculum.scheduling.envsched.neighbours import Neighbours
from training.curriculum.scheduling.shapes import Floats, Mask
from training.curriculum.scheduling.similarity import blocks

# How many groups' worth of trust goes to the level over the neighbours, and to them over the task.
SHRINKAGE = 2


def kernel(distance: Floats, filled: Mask) -> Floats:
    """Gaussian weights, whose bandwidth is each list's median distance."""
    rows, length = np.arange(len(distance)), filled.sum(axis=1)
    median = (distance[rows, (length - 1) // 2] + distance[rows, length // 2]) / 2
    bandwidth = np.maximum(median, 0.05)
    weights: Floats = np.exp(-0.5 * (distance / bandwidth[:, None]) ** 2) * filled
    return weights


def propagate(neighbours: Neighbours, evidences: Sequence[Evidence]) -> list[Floats]:
    """What one relation's neighbours say of each task, for each of several half-lives."""
    votes = np.hstack([_votes(evidence) for evidence in evidences])
    totals = np.empty_like(votes)
    for owners in blocks(np.arange(len(votes)), 512):
        tasks, distance, filled = neighbours.lists(owners)
        totals[owners] = (kernel(distance, filled)[:, None] @ votes.take(tasks, axis=0))[:, 0]
    return [
        (total[:, :3] + SHRINKAGE * evidence.level) / (total[:, 3:] + SHRINKAGE)
        for total, evidence in zip(np.hsplit(totals, len(evidences)), evidences, strict=True)
    ]


def _votes(evidence: Evidence) -> Floats:
    """Each task's three measures times its reliability, then the reliability."""
    reliability = np.sqrt(evidence.weight.clip(0.1, 3))[:, None]
    return np.hstack([reliability * evidence.own, reliability])


def blend(evidence: Evidence, inside: Floats, across: Floats) -> Floats:
    weight, prior = evidence.weight[:, None], (inside + across) / 2
    return (weight * evidence.own + SHRINKAGE * prior) / (weight + SHRINKAGE)


def percentile(values: Floats) -> Floats:
    if len(values) == 1:
        return np.ones(1)
    # Rounded, so that values which differ only by the order of a sum share their rank.
    _, position, ties = np.unique(values.round(13), return_inverse=True, return_counts=True)
    ranks: Floats = ((ties.cumsum() - ties / 2) / len(values))[position]
    return ranks


def fused_variance(estimates: Floats) -> Floats:
    """Mixes the ranks of two estimates of the variance, and returns to its units."""
    variance, mean, dispersion = estimates.T
    frontier = dispersion * mean * (1 - mean)
    rank = 0.65 * percentile(variance) + 0.35 * percentile(frontier)
    ordered, position = np.sort(variance), rank * (len(variance) - 1)
    below, above = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    fused: Floats = below + (above - below) * (position % 1)
    return fused


def corrected(long: Floats, short: Floats) -> Floats:
    """A variance that has lately fallen is marked down. One that has risen is not marked up."""
    return (long - 0.5 * np.maximum(long - short, 0)).clip(0, 0.25)
