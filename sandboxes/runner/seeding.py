"""Make an episode's chance follow from its seed.

`os.urandom`, `secrets` and `SystemRandom` stay as they are: whoever calls them means it.
"""

import functools
import gc
import hashlib
import importlib
import os
import random
import sys
import uuid
from collections.abc import Callable
from typing import Any

from . import imports
from .orders import Orders

_seed_generator = random.Random.seed
_salts: dict[str, str] = {}
_seed = 0
# What an audit mixes into every seed, to see an environment as a host that seeds nothing would.
_noise = 0
# One for each user of entropy, so that a draw by one shifts no other.
_streams: dict[str, random.Random] = {}
# One for each generator that the import made. Every fork would otherwise draw the same from it.
_reseeders: list[Callable[[int], None]] = []


def install(orders: Orders) -> None:
    """Call before the author's import, so that `from uuid import uuid4` gets ours."""
    _salts.update(orders.salts)
    if orders.clock:
        from . import clock  # It brings asyncio, which a table's template does without.

        clock.freeze(orders.clock)
        _reseeders.append(lambda _: clock.rewind())
    uuid.uuid4 = _uuid4
    random.Random.seed = _seed_without_the_system  # type: ignore[method-assign]
    random.seed = random._inst.seed  # It was bound to the old method.
    os.register_at_fork(after_in_parent=lambda: _draw("fork", 64), after_in_child=_seed_child)
    imports.run_after(
        {"numpy.random.bit_generator": _replace_numpy_entropy, "numpy.random": _seed_numpy}
    )
    seed_import()


def seed(value: int) -> None:
    global _seed
    _seed = value = value ^ _noise
    _streams.clear()
    random.seed(value)
    if numpy_random := sys.modules.get("numpy.random"):
        _seed_numpy(numpy_random)
    for reseed in _reseeders:
        reseed(value)


def withhold() -> None:
    """From now on, only a format that is told the episode's seed follows it."""
    global _noise
    _noise = int.from_bytes(os.urandom(4))


def current() -> int:
    return _seed ^ _noise


def salt_of(split: str) -> str | None:
    """The release's secret, for a split that is held out."""
    return _salts.get(split)


def seed_import() -> None:
    """The same in every process, and unlike any episode's seed, whose UUIDs would repeat its."""
    seed(2**64)


def seed_for(variant: str, split: str, index: int | None = None) -> None:
    """Seed the making of tasks: the same on every run, and another for each split and index."""
    place = repr((variant, split, index, _salts.get(split)))
    seed(int.from_bytes(hashlib.sha256(place.encode()).digest()[:8]))


def adopt_generators() -> None:
    """Call after the author's import.

    The heap's order varies, so a generator is told from the others by its own next draw.
    """
    ours = {id(generator) for generator in (random._inst, *_streams.values())}
    reseeders: dict[type, Callable[[Any], Callable[[int], None]]] = {random.Random: _reseeder}
    if "numpy" in sys.modules:
        numpy_random = importlib.import_module("numpy.random")  # Or each episode might have to.
        ours.add(id(numpy_random.mtrand._rand._bit_generator))
        reseeders[numpy_random.BitGenerator] = _bits_reseeder
        reseeders[numpy_random.SeedSequence] = _sequence_reseeder
    kinds = tuple(reseeders)
    for found in gc.get_objects():
        if issubclass(type(found), kinds) and id(found) not in ours:
            kind = next(kind for kind in kinds if isinstance(found, kind))
            _reseeders.append(reseeders[kind](found))


def _reseeder(generator: random.Random) -> Callable[[int], None]:
    own = random.Random.getrandbits(generator, 64) << 64  # Not SystemRandom's own method.
    return lambda value: generator.seed(own + value)


def _bits_reseeder(bits: Any) -> Callable[[int], None]:
    own = int(bits.random_raw()) << 64
    return lambda value: setattr(bits, "state", type(bits)(own + value).state)


def _sequence_reseeder(sequence: Any) -> Callable[[int], None]:
    """A sequence is a seed, and stays the same one. Only the children that it spawns change."""
    remake = functools.partial(sequence.__init__, **sequence.state)
    return lambda value: remake(n_children_spawned=hash((value,)) % 2**30)


def _draw(stream: str, bits: int) -> int:
    if stream not in _streams:
        _streams[stream] = random.Random(f"{stream} {_seed}")
    return _streams[stream].getrandbits(bits)


def _seed_without_the_system(self: random.Random, a: Any = None, version: int = 2) -> None:
    _seed_generator(self, _draw("random", 64) if a is None else a, version)


def _uuid4() -> uuid.UUID:
    return uuid.UUID(int=_draw("uuid", 128), version=4)


def _replace_numpy_entropy(bit_generator: Any) -> None:
    """Whatever NumPy makes with no seed gets one from this function."""
    bit_generator.randbits = functools.partial(_draw, "numpy")


def _seed_numpy(numpy_random: Any) -> None:
    """Leave the same state, whether NumPy was imported before the seed was set or just now."""
    _streams.pop("numpy", None)
    # It takes 32 bits at a time. With no last word, the two would give the draws of `random`.
    numpy_random.seed(_seed if _seed < 2**32 else [_seed % 2**32, (_seed >> 32) % 2**32, 0])


def _seed_child() -> None:
    """Python has just seeded `random` from the system, and our streams are still the parent's."""
    global _seed
    _seed = _draw("fork", 64)
    _streams.clear()
    random.seed(_seed)
