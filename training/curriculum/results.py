"""Add groups' rewards to the history, each once, however late or often they come."""

import contextlib
from collections.abc import Iterator, Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from rollyard import HubError
from training.curriculum import tallying
from training.curriculum.documents import ResultsReceipt
from training.curriculum.models import Batch, Curriculum, Result
from training.curriculum.requests import NewResults

# In one transaction.
MOST_AT_ONCE = 64

# A group's id, or without one its step and task.
Key = str | tuple[int, int]


def report(curriculum: Curriculum, wanted: NewResults) -> ResultsReceipt:
    batch = find_batch(curriculum, wanted.step)
    ids = [task.id for task in batch.document.tasks]
    picks = dict(zip(ids, zip(batch.tasks, batch.sources, strict=True), strict=True))
    results = []
    for group in wanted.groups:
        if group.task not in picks:
            raise unknown_task(batch, group.task)
        task, source = picks[group.task]
        place = {"step": batch.step, "task": task, "source": source}
        results.append(Result(**place, group=_spelt(group.id or ""), given=group.rewards))
    _measure(curriculum, results)
    names = dict(zip(batch.tasks, ids, strict=True))
    if len(results) > MOST_AT_ONCE:  # So that a conflict in a later part changes nothing either.
        _new(curriculum, results, names)
    accepted = 0
    for part in _in_parts(results):
        with transaction.atomic():
            curriculum.lock()
            append(curriculum, new := _new(curriculum, part, names))
        accepted += len(new)
    return ResultsReceipt(accepted, len(results) - accepted)


def find_batch(curriculum: Curriculum, step: int) -> Batch:
    if batch := curriculum.batches.filter(step=step).first():
        return batch
    detail = f"Step {step} has no batch yet. The next step is {curriculum.steps}."
    raise HubError(409, "wrong_step", detail, "Give the `step` of the batch that has the task.")


def unknown_task(batch: Batch, task: str) -> HubError:
    detail = f"The batch of step {batch.step} has no task {task[:200]!r}."
    return HubError(422, "unknown_task", detail, "Give each `task` as that batch's `id`.")


def _measure(curriculum: Curriculum, results: Sequence[Result]) -> None:
    sources = curriculum.sources.filter(position__in={result.source for result in results})
    ranges = {at: (low, high) for at, low, high in sources.values_list("position", "low", "high")}
    for result in results:
        tallying.fill(result, *ranges[result.source])


def _in_parts(results: Sequence[Result]) -> Iterator[Sequence[Result]]:
    return (results[start : start + MOST_AT_ONCE] for start in range(0, len(results), MOST_AT_ONCE))


def append(curriculum: Curriculum, results: Sequence[Result]) -> None:
    """The curriculum must be locked."""
    if not results:
        return
    for result in results:
        result.curriculum, result.known_from = curriculum, curriculum.sealed
    Result.objects.bulk_create(results)
    tallying.add(curriculum, results)


def _new(curriculum: Curriculum, results: Sequence[Result], names: dict[int, str]) -> list[Result]:
    """Of results that are all of one step."""
    known, new = _known(curriculum, results), []
    for result in results:
        earlier = known.setdefault(_key(result), result)
        if earlier is result:
            new.append(result)
        elif not _repeats(result, earlier):
            raise _conflict(result, earlier, names[result.task])
    return new


def _known(curriculum: Curriculum, results: Sequence[Result]) -> dict[Key, Result]:
    """What is stored, and what is being played here, and so will be."""
    step, ids = results[0].step, {result.group for result in results} - {""}
    stored = curriculum.results.only("step", "task", "group", "played_here", "given", "curriculum")
    alike = Q(step=step, task__in={result.task for result in results})
    found = list(stored.filter(alike))
    found += stored.filter(group__in=ids).exclude(group="")
    if curriculum.is_hosted:
        awaited = curriculum.awaited.filter(alike | Q(id__in=set(map(as_uuid, ids)) - {None}))
        found += (
            Result(step=own_step, task=task, group=str(id), played_here=True)
            for id, own_step, task in awaited.begun().values_list("id", "step", "task")
        )
    # One that was played here is also what a report without an id means.
    played: dict[Key, Result] = {(each.step, each.task): each for each in found if each.played_here}
    return played | {_key(each): each for each in found}


def _key(result: Result) -> Key:
    return result.group or (result.step, result.task)


def _repeats(result: Result, earlier: Result) -> bool:
    """The hub's own rewards stand, whatever its caller has made of them."""
    if (result.step, result.task) != (earlier.step, earlier.task):
        return False
    return earlier.played_here or _in_order(result) == _in_order(earlier)


def _in_order(result: Result) -> tuple[int, list[float]]:
    return len(result.given), sorted(each for each in result.given if each is not None)


def _spelt(id: str) -> str:
    """A UUID as the hub spells those of its own groups."""
    return str(as_uuid(id) or id)


def as_uuid(id: str) -> UUID | None:
    with contextlib.suppress(ValueError):
        return UUID(id)
    return None


def _conflict(result: Result, earlier: Result, task: str) -> HubError:
    if (result.step, result.task) != (earlier.step, earlier.task):
        detail = f"The group {result.group!r} is of another task or step than {task!r}."
    else:
        detail = f"The task {task!r} has other rewards for step {result.step} already."
    hint = "A repeat must have the same rewards. Give each further group an `id` of its own."
    return HubError(409, "result_differs", detail, hint)
