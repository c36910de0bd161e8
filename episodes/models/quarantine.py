from django.db import models

from accounts.models import User
from environments.models import Release, TaskFlag
from episodes.models.episodes import Episode


class EpisodeFlag(models.Model):
    """Keeps an episode in quarantine."""

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="flags", db_index=False)
    # The episode's. With it, a release's few flags are found without passing its many episodes.
    release = models.ForeignKey(Release, models.CASCADE, related_name="episode_flags")
    # The check that set it. Empty where a person did.
    check_name = models.CharField(max_length=40, blank=True)
    flagged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.CharField(max_length=500)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("episode", "check_name", name="one_episode_flag_a_check")
        ]

    def __str__(self) -> str:
        return f"flag on episode {self.episode_id}"


class Review(models.Model):
    """What a writer made of an episode. A later one takes its place."""

    class Blame(models.TextChoices):
        MODEL = "model"
        ENVIRONMENT = "environment"
        NEITHER = "neither"

    episode = models.OneToOneField(Episode, models.CASCADE, related_name="review")
    release = models.ForeignKey(Release, models.CASCADE, related_name="reviews")  # As a flag's.
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    blame = models.CharField(max_length=16, choices=Blame)
    # Null where the reviewer could not tell.
    fresh_observation = models.BooleanField("Is the observation fresh?", null=True)
    reward_follows_goal = models.BooleanField("Does the reward follow the real goal?", null=True)
    clean_start = models.BooleanField("Was the start clean?", null=True)
    like_production = models.BooleanField("Is it like production?", null=True)
    note = models.TextField(blank=True)
    # The flags that go when it is changed or undone. Several reviews may hold one task's.
    episode_flag = models.ForeignKey(
        EpisodeFlag, models.SET_NULL, null=True, related_name="reviews"
    )
    task_flag = models.ForeignKey(TaskFlag, models.SET_NULL, null=True, related_name="reviews")
    reviewed_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"review of episode {self.episode_id}"
