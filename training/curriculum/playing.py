"""Groups that are played here report themselves.

A group is noted before its episodes start, and collected before each new batch. An episode's end
is stored before it is acknowledged, so steps do nothing for this, and a crash loses nothing.
"""

from collections import defaultdict
from datetime import timedelta
from uuid import UUID

import msgspec
from django.db import transaction
from django.utils import timezone
from msgspec import structs
from packaging.utils import canonicalize_version

from accounts.models import User
from environments.lookup import Reference
from episodes.configuration import Overrides
from episodes.doors.rest.requests import NewGroup
from episodes.models import Episode
from rollyard import HubError
from training.curriculum import results, rights, tallying
from training.curriculum.documents import ChosenTask
from training.curriculum.identifiers import queue
from training.curriculum.models import AwaitedGroup, Batch, Curriculum, Result
from training.curriculum.requests import LARGEST_REWARD

# A group that has no episodes by then was refused.
LONGEST_START = timedelta(hours=1)


def enrol(user: User, wanted: NewGroup) -> NewGroup:
    """The group as its batch has it, with the release and the phase's configuration."""
    assert wanted.id and wanted.curriculum and wanted.step is not None
    curriculum = rights.find_to_train(user, wanted.curriculum)
    batch = results.find_batch(curriculum, wanted.step)
    place = _place(user, batch, wanted)
    pick = batch.document.tasks[place]
    config = _merged(wanted.config, pick)
    group = AwaitedGroup(id=wanted.id, curriculum=curriculum, player=user, step=batch.step)
    group.task, group.source = batch.tasks[place], batch.sources[place]
    try:
        _await(group)
    except Curriculum.DoesNotExist:  # It was deleted meanwhile.
        raise rights.not_found(curriculum.id) from None
    release = f"{pick.environment}@{pick.version}"
    return structs.replace(wanted, environment=release, variant=pick.variant, config=config)


def collect(curriculum: Curriculum) -> None:
    """Store the results of those whose episodes all have their verdicts."""
    if not curriculum.is_hosted:
        return
    ended = list(curriculum.awaited.ended().order_by("step", "task", "id"))
    for start in range(0, len(ended), results.MOST_AT_ONCE):
        part = ended[start : start + results.MOST_AT_ONCE]
        _store(curriculum, _results(curriculum, part))


def sweep() -> None:
    """So that a curriculum's figures are whole even if nobody asks for another batch."""
    waiting = AwaitedGroup.objects.ended().values("curriculum")
    for curriculum in Curriculum.objects.filter(id__in=waiting, deleted_at=None):
        try:
            collect(curriculum)
        except Curriculum.DoesNotExist:
            continue
    old = AwaitedGroup.objects.filter(asked_at__lt=timezone.now() - LONGEST_START)
    if (refused := old.unbegun()).exists():
        refused.delete()


def _place(user: User, batch: Batch, wanted: NewGroup) -> int:
    named = Reference.parse(wanted.environment, user.username)
    task = f"{named.owner}/{named.name}", wanted.split, wanted.index
    version = named.version and canonicalize_version(named.version)
    places = [
        place
        for place, pick in enumerate(batch.document.tasks)
        if (pick.environment, pick.split, pick.index) == task
        and (wanted.variant or "").lower() in ("", pick.variant)
        and version in ("", canonicalize_version(pick.version or ""))
    ]
    if len(places) == 1:
        return places[0]
    has = "has several of" if places else "does not have"
    detail = f"The batch of step {batch.step} {has} {wanted.split[:200]}/{wanted.index} of {named}."
    hint = "Give the `environment`, `variant`, `split` and `index` of one of its hosted tasks."
    raise HubError(422, "unknown_task", detail, hint)


def _merged(own: Overrides, pick: ChosenTask) -> Overrides:
    config = pick.config or {}
    for name, value in config.items():
        if getattr(own, name) not in (None, value):
            detail = f"The curriculum's phase sets `{name}` to {value}."
            raise HubError(422, "invalid", detail, "Leave it out of `config`.")
    return msgspec.convert(structs.asdict(own) | config, Overrides)


@transaction.atomic
def _await(group: AwaitedGroup) -> None:
    """A retry finds its own row, or its result. No other group that exists can be claimed."""
    group.curriculum.lock()
    same = {"curriculum": group.curriculum_id, "step": group.step, "task": group.task}
    if Result.objects.filter(group=str(group.id), played_here=True, **same).exists():
        return
    if not Episode.objects.filter(group=group.id).exists():
        group.save()
    elif not AwaitedGroup.objects.filter(id=group.id, **same).exists():
        hint = "A retry must repeat the request exactly. Anything else needs a new `id`."
        raise HubError(409, "id_used", "This `id` was used for another request.", hint)


def _results(curriculum: Curriculum, groups: list[AwaitedGroup]) -> dict[UUID, Result | None]:
    """A provoked fault is null like any other, as it is in the group's own figures."""
    members = Episode.objects.filter(group__in=[group.id for group in groups])
    counted = set(members.outside_quarantine().values_list("id", flat=True))
    played = defaultdict(list)
    facts = ("id", "group", "player", "release", "variant", "split", "index", "reward", "success")
    for episode in members.order_by("id").values_list(*facts, named=True):
        played[episode.group].append(episode)
    sources = curriculum.sources.filter(position__in={group.source for group in groups})
    by_position = {source.position: source for source in sources}
    found: dict[UUID, Result | None] = {}
    for group in groups:
        source, episodes = by_position[group.source], played[group.id]
        task = source.place_of(group.task)
        if episodes[0][2:7] != (group.player_id, *task):  # Its start failed, and its id was reused.
            found[group.id] = None
            continue
        rewards = [_bounded(each.reward) if each.id in counted else None for each in episodes]
        found[group.id] = result = Result(
            step=group.step,
            task=group.task,
            source=group.source,
            group=str(group.id),
            played_here=True,
            given=rewards,
        )
        verdicts = [each.success for each in episodes]
        tallying.fill(result, source.low, source.high, verdicts)
    return found


def _bounded(reward: float | None) -> float | None:
    return reward and min(max(reward, -LARGEST_REWARD), LARGEST_REWARD)


@transaction.atomic
def _store(curriculum: Curriculum, found: dict[UUID, Result | None]) -> None:
    curriculum.lock()
    awaited = curriculum.awaited.filter(id__in=found)
    due = set(map(str, awaited.values_list("id", flat=True)))
    reported = curriculum.results.filter(group__in=due).exclude(group="")
    due -= set(reported.values_list("group", flat=True))
    awaited.delete()
    new = [each for each in found.values() if each and each.group in due]
    results.append(curriculum, new)
    queue.add(curriculum, new)
