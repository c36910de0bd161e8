"""Endless tasks, each of which is a seed. No seed is in both splits."""

import hashlib

from ... import seeding
from ...faults import Refusal
from ...wire import Json

SPLITS = {"train": 1_000_000_000, "test": 1_000_000}
# NumPy takes 32 bits. The upper half is the test split's.
HALF = 2**31


def seed_of(split: str, index: int) -> int:
    """A held-out split's are scattered by the release's secret, so one gives no other away."""
    lowest = 0 if split == "train" else HALF
    if salt := seeding.salt_of(split):
        return lowest + int.from_bytes(hashlib.sha256(f"{salt}/{index}".encode()).digest()) % HALF
    return lowest + index


def seed_in(task: Json) -> int:
    seed = task.get("seed")
    if type(seed) is not int or not 0 <= seed < 2 * HALF:
        raise Refusal(f"A task needs `seed`, a whole number from 0 to {2 * HALF - 1}.")
    return seed
