"""How much of the hub one owner may take."""

from django.conf import settings
from django.db import transaction

from accounts import activity
from accounts.models import Owner
from rollyard import HubError

MB = 1024 * 1024


def live_episodes(owner: Owner) -> int | None:
    """How many episodes a user may play at once. None is as many as the hub has room for."""
    own = owner.live_episode_quota
    return settings.LIVE_EPISODE_QUOTA if own is None else own


def storage_bytes(owner: Owner) -> int:
    """How much the owner's releases may hold."""
    own = owner.storage_quota_mb
    return (settings.STORAGE_QUOTA_MB if own is None else own) * MB


def devices(owner: Owner) -> int | None:
    """How many GPUs and CPU slots the owner's training runs may hold at once. None is any."""
    own = owner.device_quota
    return settings.DEVICE_QUOTA if own is None else own


@transaction.atomic
def set_live_episodes(owner: Owner, most: int | None) -> None:
    if owner.is_organisation:
        detail = f"{owner} is an organisation, and live episodes count against their player."
        raise HubError(422, "invalid", detail)
    owner.live_episode_quota = most
    owner.save(update_fields=["live_episode_quota"])
    _record(owner, "set the live episode quota of", most, "at once")


@transaction.atomic
def set_storage_mb(owner: Owner, most: int | None) -> None:
    owner.storage_quota_mb = most
    owner.save(update_fields=["storage_quota_mb"])
    _record(owner, "set the storage quota of", most, "MB")


@transaction.atomic
def set_devices(owner: Owner, most: int | None) -> None:
    owner.device_quota = most
    owner.save(update_fields=["device_quota"])
    _record(owner, "set the device quota of", most, "at once")


def _record(owner: Owner, action: str, most: int | None, unit: str) -> None:
    detail = "the hub's default" if most is None else f"{most:,} {unit}"
    activity.record(None, action, owner, owner, detail)
