"""From what a caller named to the environments of a pool, as rows that are not stored yet."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import F, Q
from packaging.utils import canonicalize_version

from accounts.models import Membership, Owner, User
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from environments.variants import Split, Variant
from rollyard import HubError
from training.curriculum.models import Source
from training.curriculum.pools.shapes import LARGEST_POOL, MOST_SOURCES
from training.curriculum.requests import HostedTasks, Range

# Of a split that makes its tasks on demand, and may have billions.
USUAL_LIMIT = 1000
_DESCRIBING = (
    *("position", "environment", "count", "low", "high"),
    *("release_id", "version", "variant", "split", "first", "levels"),
)


def described(source: Source) -> dict[str, Any]:
    """What makes it again."""
    return {name: getattr(source, name) for name in _DESCRIBING}


def seen_by(owner_id: int) -> Q:
    """An owner's releases, the public ones and, for a user, those of their organisations."""
    teams = Membership.objects.filter(user__owner=owner_id).values("owner")
    own = Q(environment__owner=owner_id) | Q(environment__owner__in=teams)
    return Q(environment__private=False) | own


def outside(counts: dict[str, int], ranges: Range | dict[str, Range] | None) -> list[Source]:
    named = ranges if isinstance(ranges, dict) else dict.fromkeys(counts, ranges) if ranges else {}
    for name, (low, high) in named.items():
        if name not in counts:
            detail = f"`ranges` names {name!r}, which is the environment of no task."
            raise HubError(422, "invalid", detail, "Spell it as the tasks do.")
        if low >= high:
            detail = f"In `ranges`, that of {name!r} goes from {low:g} to {high:g}."
            raise HubError(422, "invalid", detail, "Give the lowest reward, then a higher one.")
    found = []
    for position, (name, count) in enumerate(counts.items()):
        found.append(source := Source(position=position, environment=name, count=count))
        source.low, source.high = named.get(name, (None, None))
    return found


def hosted(user: User, owner: Owner, wanted: Sequence[str | HostedTasks]) -> list[Source]:
    entries = [HostedTasks(each) if isinstance(each, str) else each for each in wanted]
    references = [Reference.parse(entry.environment, user.username) for entry in entries]
    releases = _releases(user, owner, references)
    found: dict[str, Source] = {}
    total = 0
    for entry, reference in zip(entries, references, strict=True):
        release = releases.get(_key(reference)) or _find_alone(user, owner, reference)
        for source in _of_entry(release, entry):
            if found.setdefault(str(source), source) is not source:
                detail = f"`environments` has {source} twice."
                raise HubError(422, "invalid", detail, "Name it once. A phase can give it weight.")
            source.position, source.first = len(found) - 1, total
            _require_room(len(found), total := total + source.count)
    return list(found.values())


def _key(reference: Reference) -> Reference:
    return reference._replace(version=reference.version and canonicalize_version(reference.version))


def _releases(user: User, owner: Owner, references: list[Reference]) -> dict[Reference, Release]:
    """In one query, those that nothing is wrong with."""
    owners, names, versions = map(set, zip(*map(_key, references), strict=True))
    sound = Release.objects.visible_to(user).filter(
        seen_by(owner.id),
        Q(id=F("environment__latest")) | Q(canonical_version__in=versions),
        environment__owner__name__in=owners,
        environment__name__in=names,
        status=Release.Status.READY,
        yanked_at=None,
    )
    found = {}
    for release in sound.select_related("environment__owner").defer("readme"):
        name = Reference(release.environment.owner.name, release.environment.name)
        found[name._replace(version=release.canonical_version)] = release
        if release.id == release.environment.latest_id:
            found[name] = release
    return found


def _find_alone(user: User, owner: Owner, reference: Reference) -> Release:
    release = lookup.find_ready_release(user, reference)
    if release.yanked_at:
        detail = f"{release} was yanked: {release.yank_reason}"
        raise HubError(409, "yanked", detail, "Name another version.")
    if not Release.objects.filter(seen_by(owner.id), id=release.id).exists():
        detail = f"{release.environment} is private, and {owner} may not see it."
        raise HubError(422, "invalid", detail, "Give the curriculum an `owner` that may.")
    return release


def _of_entry(release: Release, entry: HostedTasks) -> Iterator[Source]:
    low, high = release.manifest.verifier.range or (None, None)
    for variant, split in _splits(release, entry):
        limit = entry.limit or (split.count if split.listed else USUAL_LIMIT)
        yield Source(
            environment=str(release.environment),
            count=min(split.count, limit),
            low=low,
            high=high,
            release_id=release.id,
            version=release.version,
            variant=variant.name,
            split=split.name,
            levels={aspect: len(values) for aspect, values in variant.levels.items()},
        )


def _splits(release: Release, entry: HostedTasks) -> list[tuple[Variant, Split]]:
    variants = [lookup.find_variant(release, entry.variant)] if entry.variant else release.variants
    every = [(variant, split) for variant in variants for split in variant.splits]
    held_out = release.manifest.tasks.held_out
    if entry.split is None:
        wanted = [(v, s) for v, s in every if s.type == "train" and s.name not in held_out]
    elif entry.split in held_out:
        detail = f"The split {entry.split!r} of {release} is held out, so it is never trained on."
        raise HubError(422, "held_out", detail, "Name another split.")
    else:
        wanted = [(v, s) for v, s in every if s.name == entry.split]
        wanted = wanted or [(variants[0], lookup.find_split(variants[0], entry.split))]
    if filled := [(variant, split) for variant, split in wanted if split.count]:
        return filled
    hint = "Name a `split` that has tasks and is not held out."
    raise HubError(422, "invalid", f"{release} has no tasks to train on there.", hint)


def _require_room(sources: int, tasks: int) -> None:
    if sources > MOST_SOURCES or tasks > LARGEST_POOL:
        detail = f"A pool takes {LARGEST_POOL:,} tasks of {MOST_SOURCES:,} splits at most."
        raise HubError(422, "invalid", detail, "Name fewer `environments`, or give them a `limit`.")
