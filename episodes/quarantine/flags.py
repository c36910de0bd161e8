"""Put an episode in quarantine, and take it out."""

from episodes.models import Episode, EpisodeFlag

LONGEST_REASON = 500


def flag_by_check(episode: Episode, check: str, reason: str) -> None:
    """A check has one flag on an episode, so calling this again only changes the reason."""
    given = {"release_id": episode.release_id, "reason": reason.replace("\0", "")[:LONGEST_REASON]}
    EpisodeFlag.objects.update_or_create(given, episode_id=episode.id, check_name=check)
