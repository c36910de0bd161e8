from collections import Counter
from typing import Any

import msgspec

from workshop.growing.shapes import Measured
from workshop.models import Run


def context(run: Run) -> dict[str, Any]:
    rounds = [(r, msgspec.convert(r.measured, Measured).candidates) for r in run.rounds.all()]
    reasons = Counter(each.dropped for _, found in rounds for each in found)
    return {
        "rounds": [(r, found, sum(not each.dropped for each in found)) for r, found in rounds],
        "kept": reasons.pop(None, 0),
        "reasons": reasons.most_common(),
        "has_facts": Run.objects.filter(id=run.id, material__isnull=False).exists(),
    }
