from django.conf import settings
from django.db import models

from accounts.models import User
from environments.models import Environment, Release
from episodes.models.episodes import Episode


class HealthPolicy(models.Model):
    """An environment with none has the hub's threshold."""

    environment = models.OneToOneField(Environment, models.CASCADE, primary_key=True)
    threshold = models.FloatField()

    def __str__(self) -> str:
        return f"threshold of {self.threshold:.1%}"

    @classmethod
    def threshold_of(cls, environment_id: int) -> float:
        own = cls.objects.filter(environment=environment_id).first()
        return own.threshold if own else settings.HEALTH_THRESHOLD


class HealthRecord(models.Model):
    """What a release's writers were told, and what they did about it."""

    release = models.OneToOneField(Release, models.CASCADE, primary_key=True)
    # The kinds of warning that they have heard of.
    warned = models.JSONField(default=list)
    # When one of them cleared its mark. Faults from before are not held against it again.
    cleared_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"health of release {self.release_id}"


class HourlyCount(models.Model):
    """A release's ended episodes that began in one hour, and had one cause of failure or none."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="+", db_index=False)
    hour = models.DateTimeField()
    custom = models.BooleanField()
    source = models.CharField(max_length=16, blank=True)
    kind = models.CharField(max_length=16, blank=True)
    episodes = models.PositiveBigIntegerField()
    steps = models.PositiveBigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["release", "hour", "custom", "source", "kind"], name="one_count_an_hour"
            )
        ]

    def __str__(self) -> str:
        return f"{self.episodes} episodes from {self.hour}"


class RecentPlay(models.Model):
    """One player's latest episodes of a release, which no flood of another's can push out."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="+", db_index=False)
    player = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    # Each is an episode's id and a number that stands for its task, newest first.
    episodes = models.JSONField()
    played_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["release", "player"], name="one_play_a_player")
        ]

    def __str__(self) -> str:
        return f"recent play of release {self.release_id}"


class CountingMark(models.Model):
    """How far the two tables above have got. There is one row."""

    # Every episode that had ended by then is in them, but for those that awaited a verdict.
    ended_by = models.DateTimeField()
    awaited = models.JSONField(default=list)
    # Raised with each batch, so that of two sweeps that counted the same one, one stores it.
    turn = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"counted up to {self.ended_by}"


class SpotCheck(models.Model):
    """A live episode that the hub played again, to see whether its reward repeats."""

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True, related_name="+")
    release = models.ForeignKey(Release, models.CASCADE, related_name="+", db_index=False)
    # Null where the replay broke off for a reason that says nothing of the environment.
    repeats = models.BooleanField(null=True)
    # What the environment's own steps added up to, without any verifier that runs afterwards.
    reward = models.FloatField(null=True)
    replayed_reward = models.FloatField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["release", "-created_at"], name="spot_checks_by_release")]

    def __str__(self) -> str:
        return f"spot check of episode {self.episode_id}"
