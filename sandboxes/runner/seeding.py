"""Make an episode's chance follow from its seed."""

import gc
import hashlib
import random
import sys
import uuid
from typing import Any

# Apart from the global generator, which environments reseed and whose draws they count on.
_entropy = random.Random(0)
_seed_generator = random.Random.seed
# Those that the import made. Every fork would otherwise draw the same numbers from them.
_generators: list[random.Random] = []
_numpy_generators: list[Any] = []
_salts: dict[str, str] = {}


def install(salts: dict[str, str]) -> None:
    """Call before the author's import, so that `from uuid import uuid4` gets ours."""
    _salts.update(salts)
    uuid.uuid4 = _uuid4
    random.Random.seed = _seed_without_the_system  # type: ignore[method-assign]
    seed(0)


def adopt_generators() -> None:
    """Call after the author's import."""
    numpy_random = sys.modules.get("numpy.random")
    for found in gc.get_objects():
        if issubclass(type(found), random.Random) and found is not _entropy:
            _generators.append(found)
        elif numpy_random and issubclass(type(found), numpy_random.BitGenerator):
            _numpy_generators.append(found)


def seed(value: int) -> None:
    _entropy.seed(value + 2**64)
    for generator in _generators:
        generator.seed(_entropy.getrandbits(64))
    for bits in _numpy_generators:
        bits.state = type(bits)(_entropy.getrandbits(64)).state
    random.seed(value)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(value % 2**32)


def seed_for(variant: str, split: str, index: int | None = None) -> None:
    """Seed the making of tasks: the same on every run, and another for each split and index."""
    place = repr((variant, split, index, _salts.get(split)))
    seed(int.from_bytes(hashlib.sha256(place.encode()).digest()[:8]))


def _seed_without_the_system(self: random.Random, a: Any = None, version: int = 2) -> None:
    _seed_generator(self, _entropy.getrandbits(64) if a is None else a, version)


def _uuid4() -> uuid.UUID:
    return uuid.UUID(int=_entropy.getrandbits(128), version=4)
