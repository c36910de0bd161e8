"""A page of a release's tasks, as one caller may see them."""

from typing import NamedTuple

from accounts.models import Actor
from environments import answers, lookup, taskfiles
from environments.answers import Json
from environments.copies import fetching
from environments.models import Release
from environments.variants import Split, Variant
from rollyard import HubError


class ShownTask(NamedTuple):
    split: str
    position: int
    task: Json


def is_withheld(actor: Actor, release: Release, split: Split) -> bool:
    held_out = split.name in release.manifest.tasks.held_out
    return held_out and not release.environment.is_writable_by(actor)


def first_split(release: Release, variant: Variant) -> Split | None:
    """The one to show or play unless told otherwise. Nobody should start on a held-out split."""
    held_out = release.manifest.tasks.held_out

    def drawbacks(split: Split) -> tuple[bool, ...]:
        return not split.count, split.name in held_out, split.type != "train"

    return min(variant.splits, key=drawbacks, default=None)


def find_split(release: Release, variant: Variant, name: str | None) -> Split:
    if not name and (first := first_split(release, variant)):
        return first
    return lookup.find_split(variant, name or "")


def page(
    actor: Actor, release: Release, variant: Variant, split: Split, start: int, limit: int
) -> list[ShownTask]:
    indexes = range(split.count)[start:][:limit]
    if is_withheld(actor, release, split):
        return [ShownTask(split.name, i, answers.handle(split.name, i)) for i in indexes]
    if not split.listed and start >= split.browsable:
        detail = f"The split {split.name!r} makes its tasks by index, and has no list."
        raise HubError(400, "index_only", detail, "Ask the ORS route task_range for them.")
    indexes = range(split.browsable)[start:][:limit]
    specs = taskfiles.read(fetching.task_file(release), variant.name, split.name, indexes)
    rules = release.manifest.tasks
    return [
        ShownTask(split.name, index, answers.listed(rules, split.name, index, spec))
        for index, spec in zip(indexes, specs, strict=True)
    ]
