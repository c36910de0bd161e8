"""Make an episode's chance follow from its seed."""

import random
import sys
import uuid

# Apart from the global generator, which environments reseed and whose draws they count on.
_ids = random.Random(0)


def install() -> None:
    """Call before the author's import, so that `from uuid import uuid4` gets ours."""
    uuid.uuid4 = _uuid4
    seed(0)


def seed(value: int) -> None:
    random.seed(value)
    _ids.seed(value + 2**64)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(value % 2**32)


def _uuid4() -> uuid.UUID:
    return uuid.UUID(int=_ids.getrandbits(128), version=4)
