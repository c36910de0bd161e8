"""Groups that were played here without naming the curriculum, and are reported afterwards.

A trainer that may be killed reports so. A step that is cut off is then never heard of, and one
that it plays again is heard of once.
"""

from collections.abc import Sequence

from django.db import transaction
from msgspec import structs

from accounts.models import User
from episodes.models import Episode
from rollyard import HubError
from training.curriculum import playing, results
from training.curriculum.documents import ResultsReceipt
from training.curriculum.models import AwaitedGroup, Batch, Curriculum
from training.curriculum.requests import NewResults, ReportedGroup


def report(user: User, curriculum: Curriculum, wanted: NewResults) -> ResultsReceipt:
    """A group without rewards has the hub's, and counts if it is the first of its task and step."""
    if not (played := [group for group in wanted.groups if group.rewards is None]):
        return results.report(curriculum, wanted)
    found = _find(user, curriculum, results.find_batch(curriculum, wanted.step), played)
    given = [group for group in wanted.groups if group.rewards is not None]
    receipt = results.report(curriculum, structs.replace(wanted, groups=given))
    accepted = receipt.accepted + _await_new(curriculum, wanted.step, found)
    playing.collect(curriculum)
    return ResultsReceipt(accepted, len(wanted.groups) - accepted)


def _find(
    user: User, curriculum: Curriculum, batch: Batch, groups: Sequence[ReportedGroup]
) -> list[AwaitedGroup]:
    places = {pick.id: place for place, pick in enumerate(batch.document.tasks)}
    sources = curriculum.sources.filter(position__in=batch.sources)
    by_position = {source.position: source for source in sources}
    ids = [results.as_uuid(group.id or "") for group in groups]
    own = Episode.objects.filter(player=user, group__in=filter(None, ids))
    facts = own.values_list("group", "release", "variant", "split", "index")
    tasks = {row[0]: row[1:] for row in facts}
    found = []
    for id, group in zip(ids, groups, strict=True):
        if (place := places.get(group.task)) is None:
            raise results.unknown_task(batch, group.task)
        task, source = batch.tasks[place], by_position[batch.sources[place]]
        if id is None or tasks.get(id) != source.place_of(task):
            detail = f"You have played no group {group.id!r} on the task {group.task!r}."
            raise HubError(422, "invalid", detail, "Give its `id`, or else its `rewards`.")
        where = {"step": batch.step, "task": task, "source": source.position}
        found.append(AwaitedGroup(id=id, curriculum=curriculum, player=user, **where))
    return found


@transaction.atomic
def _await_new(curriculum: Curriculum, step: int, groups: list[AwaitedGroup]) -> int:
    curriculum.lock()
    begun = curriculum.awaited.begun()
    told = {*begun.filter(step=step).values_list("task", flat=True)}
    told |= {*curriculum.results.filter(step=step).values_list("task", flat=True)}
    ids = [str(group.id) for group in groups]
    used = {*map(str, AwaitedGroup.objects.filter(id__in=ids).values_list("id", flat=True))}
    used |= {*curriculum.results.filter(group__in=ids).values_list("group", flat=True)}
    new: dict[int, AwaitedGroup] = {}
    for group in groups:
        if group.task not in told and str(group.id) not in used:
            new.setdefault(group.task, group)
    return len(AwaitedGroup.objects.bulk_create(new.values()))
