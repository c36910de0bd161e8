from typing import Any, NamedTuple

import msgspec

from workshop.drafting import listings
from workshop.drafting.shapes import Measured
from workshop.models import Round, Run


class Shown(NamedTuple):
    round: Round
    measured: Measured
    files: listings.Files
    changes: list[tuple[str, str]]


def context(run: Run) -> dict[str, Any]:
    return {"rounds": [*map(_shown, run.rounds.all())]}


def _shown(round: Round) -> Shown:
    measured = msgspec.convert(round.measured, Measured)
    return Shown(round, measured, listings.read(round.code), list(listings.by_file(round.diff)))
