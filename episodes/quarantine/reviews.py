"""Record who was at fault in an episode, and keep the flags that follow from it."""

from typing import Any

from django.db import transaction

from accounts.models import User
from episodes.models import Episode, Review
from episodes.quarantine import flags
from episodes.quarantine.flags import Subject, Task
from rollyard import HubError

QUESTIONS = {
    name: str(Review._meta.get_field(name).verbose_name)  # type: ignore[union-attr]
    for name in ("fresh_observation", "reward_follows_goal", "clean_start", "like_production")
}


def of(episode: Episode) -> Review | None:
    return Review.objects.select_related("reviewer").filter(episode=episode).first()


@transaction.atomic
def save(
    user: User, episode: Episode, blame: str, note: str, flag_task: bool, **answers: bool | None
) -> Review:
    """In the place of any earlier review. Blaming the environment flags the episode."""
    flags.admit(user, episode)
    task, is_unsound = Task.of(episode), blame == Review.Blame.ENVIRONMENT
    if flag_task:
        _require_flaggable(task, is_unsound)
    if review := of(episode):
        flags.record(user, "changed the review of", episode, _as_it_was(review))
    review = review or Review(episode=episode, release=episode.release)
    for name, value in {"reviewer": user, "blame": blame, "note": note, **answers}.items():
        setattr(review, name, value)
    _hold_flags(user, review, on_episode=is_unsound, on_task=flag_task)
    review.save()
    return review


@transaction.atomic
def undo(user: User, episode: Episode) -> None:
    flags.admit(user, episode)
    if review := of(episode):
        flags.record(user, "undid the review of", episode, _as_it_was(review))
        review.episode = episode
        _hold_flags(user, review, on_episode=False, on_task=False)
        review.delete()


def _require_flaggable(task: Task | None, is_unsound: bool) -> None:
    if not is_unsound:
        detail = "Only a review that blames the environment can flag the task."
        raise HubError(422, "invalid", detail, "Blame the environment, or leave the task alone.")
    if task is None:
        detail = "Its player made this task up, so the release has none to flag."
        raise HubError(422, "invalid", detail, "Leave the task alone.")


def _hold_flags(user: User, review: Review, *, on_episode: bool, on_task: bool) -> None:
    review.episode_flag = _held(user, review, review.episode, on_episode)
    if task := Task.of(review.episode):
        review.task_flag = _held(user, review, task, on_task)


def _held(user: User, review: Review, subject: Subject, is_wanted: bool) -> Any:
    """A flag that a person set outside any review is left as it is, and is held by none."""
    flag = flags.on(subject).filter(check_name="").first()
    holders = set(flag.reviews.values_list("id", flat=True)) if flag else set()
    if not is_wanted:
        if flag and holders == {review.id}:
            flag.delete()
            flags.record(user, "unflagged", subject, "Its review no longer asks for that.")
        return None
    reason = f"A review blamed the environment. {review.note}"
    if flag is None or (holders == {review.id} and flag.reason != flags.one_line(reason)):
        return flags.put(user, subject, reason)
    return flag if holders else None


def _as_it_was(review: Review) -> str:
    return f"{review.reviewer} had blamed: {review.blame}. {review.note}".strip()
