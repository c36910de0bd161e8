"""A few numbers for each task: where it lies along the directions in which tasks differ most."""

import numpy as np

from training.curriculum.scheduling.shapes import Floats, Indexes, Pool, Vectors
from training.curriculum.scheduling.similarity import blocks

DIRECTIONS = 32
SAMPLE = 4096


def traits(pool: Pool) -> Floats:
    """Centred, and scaled so that each similarity's variances sum to 1/2, unless it has none."""
    tasks, rng = np.arange(len(pool.environment)), np.random.default_rng(0)
    sample = np.sort(rng.permutation(tasks)[:SAMPLE])
    return np.hstack([_project(each, tasks, sample) for each in (pool.concrete, pool.abstract)])


def _project(vectors: Vectors, tasks: Indexes, sample: Indexes) -> Floats:
    directions = _principal(vectors[sample].astype(float))
    placed = np.vstack([vectors[block].astype(float) @ directions for block in blocks(tasks)])
    placed -= placed.mean(axis=0)
    total = np.vdot(placed, placed) / len(placed)
    return placed / np.sqrt(2 * total) if total > 1e-12 else placed[:, :0]


def _principal(rows: Vectors) -> Floats:
    """By subspace iteration, which centres sparse rows without filling them in."""
    basis = np.random.default_rng(0).normal(size=(rows.shape[0], min(DIRECTIONS, *rows.shape)))
    for _ in range(4):
        basis = np.linalg.qr(_centred(rows @ (rows.T @ _centred(basis))))[0]
    directions = rows.T @ _centred(basis)
    lengths, turn = np.linalg.eigh(directions.T @ directions)
    real = lengths > 1e-9
    unit: Floats = directions @ (turn[:, real] / np.sqrt(lengths[real]))
    return unit


def _centred(columns: Floats) -> Floats:
    centred: Floats = columns - columns.mean(axis=0)
    return centred
