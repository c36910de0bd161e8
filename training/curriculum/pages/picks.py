"""Chosen tasks, each with its reason, its groups and their episodes."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from accounts.models import Actor
from episodes.models import Episode
from training.curriculum import files
from training.curriculum.documents import ChosenTask
from training.curriculum.models import Batch, Curriculum, Result, Source

# Of one group, in a row.
MOST_REWARDS = 32


class Played(NamedTuple):
    result: Result
    # Each with its episode, if the reader may open that.
    rewards: list[tuple[float | None, UUID | None]]
    is_visible: bool

    @property
    def bar(self) -> float:
        """A reward above this has a positive advantage."""
        given = [reward for reward in self.result.given if reward is not None]
        return fmean(given) if given and not self.result.flat else math.inf

    @property
    def more(self) -> int:
        return len(self.result.given) - len(self.rewards)


class Row(NamedTuple):
    task: ChosenTask
    groups: list[Played]
    # Groups that were started here, and have not reported yet.
    awaited: Sequence[UUID] = ()


def reasons(batch: Batch) -> list[tuple[str, int]]:
    return Counter(task.reason for task in batch.document.tasks).most_common()


def figure_columns(rows: Iterable[Row]) -> dict[str, bool]:
    """Each figure's name, and whether it is a whole number in every row."""
    columns: dict[str, bool] = {}
    for figures in sorted((row.task.figures for row in rows), key=len, reverse=True):
        for name, value in figures.items():
            columns[name] = columns.get(name, True) and (value or 0) % 1 == 0
    return columns


def of_batch(actor: Actor, batch: Batch, places: Iterable[int]) -> list[Row]:
    tasks = {batch.tasks[place]: batch.document.tasks[place] for place in places}
    own = {"step": batch.step, "task__in": tasks}
    groups, awaited = defaultdict(list), defaultdict(list)
    for played in _played(actor, list(batch.curriculum.results.filter(**own).order_by("id"))):
        groups[played.result.task].append(played)
    begun = Exists(Episode.objects.visible_to(actor).filter(group=OuterRef("id")))
    for task, id in batch.curriculum.awaited.filter(begun, **own).values_list("task", "id"):
        awaited[task].append(id)
    return [Row(task, groups[position], awaited[position]) for position, task in tasks.items()]


def of_results(actor: Actor, curriculum: Curriculum, results: Sequence[Result]) -> list[Row]:
    tasks = {}
    for batch in curriculum.batches.filter(step__in={each.step for each in results}).iterator(8):
        for result in (each for each in results if each.step == batch.step):
            tasks[result] = batch.document.tasks[batch.tasks.index(result.task)]
    return [Row(tasks[played.result], [played]) for played in _played(actor, results)]


def matching(
    curriculum: Curriculum,
    environment: str,
    task: str,
    first: int | None,
    last: int | None,
    only: str,
) -> QuerySet[Result]:
    results = curriculum.results.filter(step__gte=first or 0)
    if last is not None:
        results = results.filter(step__lte=last)
    if environment:
        results = results.filter(source__in=[s.position for s in _named(curriculum, environment)])
    if task:
        results = results.filter(task__in=_positions(curriculum, task))
    if only:
        results = results.filter(**{f"{only}__gt": 0})
    return results.order_by("-step", "-task", "-group")


def _played(actor: Actor, results: Sequence[Result]) -> list[Played]:
    """A group that was played here has its rewards in the order of its episodes' ids."""
    here = [result.group for result in results if result.played_here]
    members = defaultdict(list)
    visible = Episode.objects.visible_to(actor).filter(group__in=here).order_by("id")
    for group, id in visible.values_list("group", "id"):
        members[str(group)].append(id)
    found = []
    for result in results:
        is_visible = len(members[result.group]) == len(result.given)
        ids = members[result.group] if is_visible else [None] * len(result.given)
        rewards = list(zip(result.given, ids, strict=True))[:MOST_REWARDS]
        found.append(Played(result, rewards, is_visible))
    return found


def _named(curriculum: Curriculum, name: str) -> list[Source]:
    bare = name.partition("@")[0].partition(":")[0] if curriculum.is_hosted else name
    return [s for s in curriculum.sources.filter(environment=bare) if name in {str(s), *s.names}]


def _positions(curriculum: Curriculum, id: str) -> list[int]:
    """Of the task with this id, if there is one."""
    if not curriculum.is_hosted:
        ids = _outside_ids(curriculum.pool.name)
        return [ids.index(id)] if id in ids else []
    name, _, index = id.rpartition("/")
    sources = _named(curriculum, name) if index.isdecimal() else []
    return [each.first + int(index) for each in sources if int(index) < each.count]


@functools.lru_cache(maxsize=2)
def _outside_ids(pool: str) -> list[str]:
    """The file may be large and far away, and it never changes."""
    ids: list[str] = files.read(pool, "ids")["ids"]
    return ids
