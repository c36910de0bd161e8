"""Decide which files an episode begins with, and whether it may."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import Sum

from environments.models import Release
from episodes.models import Episode, Snapshot, World
from episodes.starting.setups import NotReplayable
from episodes.worlds import names
from rollyard import HubError
from sandboxes import backends


class Busy(HubError):
    def __init__(self, world: World) -> None:
        writer = world.writer()
        detail = f"The world {world.name!r} is busy with {writer or 'another episode'}."
        hint = "Try again when that has ended, close it, or name another world."
        super().__init__(409, "world_busy", detail, hint)


def enter(records: Sequence[Episode], name: str | None, parent: Episode | None) -> None:
    """Put episodes that start together in one version of a world. One that is alone writes it."""
    first = records[0]
    _require_isolation(first.release)
    writes = not (parent or first.group)
    if parent:
        world, snapshot = parent.world, began_with(parent)
    else:
        world = _named(first, name or names.DEFAULT)
        if writes:
            _require_free(world)
        snapshot = _newest_for(first, world)
    for record in records:
        record.world, record.writes_world = world, writes
        record.world_version = snapshot.version if snapshot else 0
        # Its reward says as much about the episodes before it as about its own task.
        record.custom |= bool(snapshot and snapshot.size)


def check_race(record: Episode) -> None:
    """For an episode that the database refused: another may have got into its world first."""
    if record.world and record.writes_world and not Episode.objects.filter(id=record.id).exists():
        raise Busy(record.world)


def began_with(record: Episode) -> Snapshot | None:
    if not (version := record.world_version):
        return None
    if snapshot := Snapshot.objects.filter(world=record.world_id, version=version).first():
        return snapshot
    hint = f"A world keeps its last {settings.WORLD_VERSIONS_KEPT} versions, until it is reset."
    raise NotReplayable(f"It began in version {version} of a world, which is gone.", hint)


def _named(record: Episode, name: str) -> World:
    environment_id = record.release.environment_id
    return World.objects.get_or_create(
        player_id=record.player_id, environment_id=environment_id, name=name, reset_at=None
    )[0]


def _newest_for(record: Episode, world: World) -> Snapshot | None:
    snapshot = world.newest()
    if snapshot and snapshot.held_out and not record.held_out:
        detail = f"A held-out task may show in the files of the world {world.name!r}."
        raise HubError(409, "world_held_out", detail, "Reset the world, or name another.")
    return snapshot


def _require_isolation(release: Release) -> None:
    if not backends.current().isolates:
        detail = f"{release} keeps state, and this hub cannot give a world files of its own."
        raise HubError(409, "needs_isolation", detail, "Run the hub where bubblewrap works.")


def _require_free(world: World) -> None:
    """Neither busy nor out of room. Of two that pass this together, the database refuses one."""
    if world.writer():
        raise Busy(world)
    current = Snapshot.objects.current().filter(world__player=world.player_id)
    used, quota = current.aggregate(total=Sum("size"))["total"] or 0, settings.WORLD_QUOTA_BYTES
    if used >= quota:
        detail = f"Your worlds hold {used:,} bytes, and your quota is {quota:,}."
        raise HubError(413, "storage_quota", detail, "Reset a world that you no longer need.")
