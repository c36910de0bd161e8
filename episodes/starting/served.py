"""Tasks that were made by index are in no file, yet clients hand them back, to any gateway."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from environments import taskfiles
from episodes.models import ServedTask
from episodes.shapes import Json

# From when it was last served. A trainer may list its tasks once, and play them for weeks.
KEPT_FOR = timedelta(days=90)
MOST_ROWS = 200


def remember(release: UUID, variant: str, split: str, specs: Iterable[tuple[int, Json]]) -> None:
    rows = {
        (id := _id(release, variant, spec)): ServedTask(id=id, split=split, index=index)
        for index, spec in specs
    }
    ordered = [rows[id] for id in sorted(rows)]  # Or two gateways could deadlock.
    for start in range(0, len(ordered), MOST_ROWS):
        ServedTask.objects.bulk_create(
            ordered[start : start + MOST_ROWS],
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=["split", "index", "served_at"],
        )


def recall(release: UUID, variant: str, spec: Json) -> tuple[str, int] | None:
    served = ServedTask.objects.filter(id=_id(release, variant, spec))
    return served.values_list("split", "index").first()


def sweep() -> None:
    old = ServedTask.objects.filter(served_at__lt=timezone.now() - KEPT_FOR)
    while ids := list(old.values_list("id", flat=True)[:MOST_ROWS]):
        old.filter(id__in=ids).delete()


def _id(release: UUID, variant: str, spec: Json) -> UUID:
    content = release.bytes + taskfiles.digest(spec) + variant.encode()
    return UUID(bytes=hashlib.sha256(content).digest()[:16])
