"""What a pool may hold. Every process loads this, so it needs no NumPy."""

from typing import Annotated

from msgspec import Meta, Struct

LARGEST_POOL = 1_000_000
MOST_SOURCES = 20_000

Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Vector = Annotated[list[float], Meta(min_length=1, max_length=8192)]


class OutsideTask(Struct, forbid_unknown_fields=True):
    id: Name
    environment: Name
    text: str = ""
    concrete: Vector | None = None
    abstract: Vector | None = None
