"""Put an episode or a task in quarantine, and take it out."""

from typing import Any, NamedTuple, Self

from django.db import transaction
from django.db.models import QuerySet

from accounts import access, activity
from accounts.models import Event, Role, User
from environments import lookup
from environments.browsing import listings
from environments.models import Release, TaskFlag
from episodes.models import Episode, EpisodeFlag
from rollyard import HubError

LONGEST_REASON = 500


class Task(NamedTuple):
    release: Release
    variant: str
    split: str
    position: int

    @classmethod
    def find(cls, release: Release, variant: str | None, split: str | None, index: int) -> Self:
        its_variant = lookup.find_variant(release, variant)
        its_split = listings.find_split(release, its_variant, split)
        return cls(release, its_variant.name, its_split.name, lookup.find_index(its_split, index))

    @classmethod
    def of(cls, episode: Episode) -> Self | None:
        """None where its player made the task up."""
        if episode.index is None:
            return None
        return cls(episode.release, episode.variant, episode.split, episode.index)

    def __str__(self) -> str:
        variant = f"{self.variant}/" * (len(self.release.variants) > 1)
        return f"task {variant}{self.split}/{self.position}"


Subject = Episode | Task


def on(subject: Subject) -> QuerySet[Any]:
    """Their reasons may tell how to cheat, so show them only to writers."""
    flags = _model(subject).objects.filter(**_columns(subject))
    return flags.select_related("flagged_by").order_by("id")


def flag_by_check(episode: Episode, check: str, reason: str) -> None:
    """A check has one flag on an episode, so calling this again only changes the reason."""
    given = {"release_id": episode.release_id, "reason": one_line(reason)}
    EpisodeFlag.objects.update_or_create(given, episode_id=episode.id, check_name=check)


@transaction.atomic
def flag(user: User, subject: Subject, reason: str) -> None:
    admit(user, subject)
    put(user, subject, reason).reviews.clear()  # It now stands whatever becomes of them.


@transaction.atomic
def unflag(user: User, subject: Subject, reason: str = "") -> None:
    """Lift every flag, a check's too."""
    admit(user, subject)
    if on(subject).delete()[0]:
        record(user, "unflagged", subject, one_line(reason))


def admit(user: User, subject: Subject) -> None:
    """Call first in a transaction that changes flags or reviews."""
    owner = subject.release.environment.owner
    access.require_role(user, owner, Role.WRITER)
    if isinstance(subject, Episode) and subject.is_audits:
        detail = "An audit played this episode, so it is in no export or queue."
        raise HubError(409, "audit_episode", detail, "Flag its task, if that is what is wrong.")
    owner.lock()


def put(user: User, subject: Subject, reason: str) -> Any:
    """People share one flag on a subject, and it has the latest word."""
    given = {"flagged_by": user, "reason": one_line(reason)}
    flags = _model(subject).objects
    made, _ = flags.update_or_create(given, check_name="", **_columns(subject))
    record(user, "flagged", subject, made.reason)
    return made


def record(user: User, action: str, subject: Subject, detail: str) -> None:
    named = f"{subject} of {subject.release}"[: Event._meta.get_field("subject").max_length]
    activity.record(user, action, named, subject.release.environment.owner, detail)


def _model(subject: Subject) -> type[EpisodeFlag | TaskFlag]:
    return EpisodeFlag if isinstance(subject, Episode) else TaskFlag


def _columns(subject: Subject) -> dict[str, Any]:
    if isinstance(subject, Episode):
        return {"release": subject.release, "episode": subject}
    return dict(zip(("release", "variant", "split", "index"), subject, strict=True))


def one_line(reason: str) -> str:
    return " ".join(reason.replace("\0", "").split())[:LONGEST_REASON]
