"""Which tasks may be chosen today. It takes three queries, however many environments there are.

A held-out split needs none: it never enters a pool, and its release never changes.
"""

from collections.abc import Iterator

import numpy as np
from django.db.models import Case, Value, When

from environments.models import Release, TaskFlag
from training.curriculum import sources
from training.curriculum.documents import MOST_NAMED, Exclusion, TasksLeftOut
from training.curriculum.history import Standing
from training.curriculum.models import Curriculum
from training.curriculum.scheduling.shapes import Mask

OF_RELEASES: tuple[Exclusion, ...] = ("hidden", "yanked", "unhealthy")


def judge(
    curriculum: Curriculum, standing: Standing, within: Mask
) -> tuple[Mask, list[TasksLeftOut]]:
    """Of the tasks of the sources `within`. One that has several reasons counts for the first."""
    within, left_out = within.copy(), []
    troubled = _troubled(curriculum) if curriculum.is_hosted else {}
    for reason in OF_RELEASES if troubled else ():
        barred = [
            source
            for source in standing.sources
            if troubled.get(source.release_id) == reason and within[source.position]
        ]
        within[[source.position for source in barred]] = False
        count = sum(source.count for source in barred)
        left_out.append(TasksLeftOut(reason, count, list(map(str, barred[:MOST_NAMED]))))
    allowed = within[standing.environment]
    for reason, tasks in _single(curriculum, standing):
        named = [task for task in sorted(tasks) if allowed[task]]
        allowed[np.array(named, np.intp)] = False
        names = list(map(standing.task_id, named[:MOST_NAMED]))
        left_out.append(TasksLeftOut(reason, len(named), names))
    return allowed, [each for each in left_out if each.count]


def _troubled(curriculum: Curriculum) -> dict[object, str]:
    trouble = Case(
        When(~sources.seen_by(curriculum.owner_id), then=Value("hidden")),
        When(yanked_at__isnull=False, then=Value("yanked")),
        When(status=Release.Status.FAILED, then=Value("yanked")),  # For showing what it hides.
        When(unhealthy_since__isnull=False, then=Value("unhealthy")),
    )
    releases = Release.objects.filter(id__in=curriculum.sources.values("release")).order_by()
    return dict(releases.annotate(why=trouble).filter(why__isnull=False).values_list("id", "why"))


def _single(curriculum: Curriculum, standing: Standing) -> Iterator[tuple[Exclusion, set[int]]]:
    if curriculum.is_hosted:
        yield "flagged_task", _flagged(curriculum, standing)
    yield "blocked", set(curriculum.blocks.values_list("task", flat=True))


def _flagged(curriculum: Curriculum, standing: Standing) -> set[int]:
    """As `environments.flagged.indexes`, for all of the pool at once."""
    flags = TaskFlag.objects.filter(release__in=curriculum.sources.values("release"))
    if not (flagged := list(flags.values_list("release", "variant", "split", "index"))):
        return set()
    places = {(each.release_id, each.variant, each.split): each for each in standing.sources}
    return {
        source.first + index
        for release, variant, split, index in flagged
        if (source := places.get((release, variant, split))) and index < source.count
    }
