"""How much of the hub one owner may take."""

from django.conf import settings

from accounts.models import Owner

MB = 1024 * 1024


def live_episodes(owner: Owner) -> int:
    """How many episodes a user may play at once."""
    own = owner.live_episode_quota
    return settings.LIVE_EPISODE_QUOTA if own is None else own


def storage_bytes(owner: Owner) -> int:
    """How much the owner's releases may hold."""
    own = owner.storage_quota_mb
    return (settings.STORAGE_QUOTA_MB if own is None else own) * MB
