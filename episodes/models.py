from __future__ import annotations

from typing import cast, get_args

import msgspec
from django.db import models
from django.db.models import F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.urls import reverse

from accounts import access
from accounts.models import Actor, Role, User
from environments import answers
from environments.fields import JSONTextField
from environments.models import Environment, Release
from environments.variants import Tools
from episodes.shapes import Action, Fault, FaultKind, FaultSource, Json, Message, Transition


class Status(models.TextChoices):
    RUNNING = "running"
    GRADING = "grading"
    FINISHED = "finished"
    TRUNCATED = "truncated"
    ABANDONED = "abandoned"
    FAILED = "failed"


GRADED = (Status.FINISHED, Status.TRUNCATED, Status.ABANDONED)
# An episode in any other status never changes again, which the index of episodes relies on.
OPEN = (Status.RUNNING, Status.GRADING)


class EpisodeQuerySet(models.QuerySet["Episode"]):
    def visible_to(self, actor: Actor) -> EpisodeQuerySet:
        """Writers see every episode of their environments. Readers see those that are not held
        out, and so does everyone where the owner has opened them. Players see their own."""
        team = Q(release__environment__owner__in=access.owners(actor))
        opened = Q(release__environment__episodes_public_since__lte=F("created_at"))
        allowed = Q(release__environment__owner__in=access.owners(actor, Role.WRITER))
        allowed |= Q(held_out=False) & (team | opened)
        if isinstance(actor, User):
            allowed |= Q(player=actor)
        return self.filter(allowed, release__environment__in=Environment.objects.visible_to(actor))

    def played_by(self, user: User) -> EpisodeQuerySet:
        return self.visible_to(user).filter(player=user)

    def for_display(self) -> EpisodeQuerySet:
        """With the release's name, and a true count of steps for episodes that still run."""
        bulky = ("release__readme", "release__variants_data")
        joined = self.select_related("release__environment__owner").defer(*bulky)
        return joined.annotate(steps_so_far=steps_stored())


def steps_stored() -> Coalesce:
    last = Step.objects.filter(episode=OuterRef("id")).order_by("-seq").values("seq")[:1]
    return Coalesce(Subquery(last) + 1, 0)


class Episode(models.Model):
    """The summary. Everything bulky is in `Opening` and `Step`, so that lists stay fast."""

    class Door(models.TextChoices):
        ORS = "ors", "ORS"
        REST = "rest", "REST"

    id = models.UUIDField(primary_key=True)
    player = models.ForeignKey(User, models.PROTECT, related_name="episodes", db_index=False)
    door = models.CharField(max_length=8, choices=Door)
    # What played it, in the player's own words.
    model = models.CharField(max_length=200, blank=True)

    # What replays it.
    release = models.ForeignKey(Release, models.PROTECT, related_name="episodes", db_index=False)
    variant = models.CharField(max_length=200)
    split = models.CharField(max_length=200, blank=True)
    index = models.PositiveBigIntegerField(null=True)
    seed = models.PositiveBigIntegerField()
    config = JSONTextField()
    # The caller made up the task or reconfigured the environment, so it counts toward no score.
    custom = models.BooleanField(default=False)
    held_out = models.BooleanField(default=False)

    # Who may write to it. Taking it over raises the epoch.
    gateway = models.CharField(max_length=200)
    epoch = models.PositiveIntegerField(default=0)

    # How it ended. These are written once, at the end, so that a step costs one insert.
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    step_count = models.PositiveIntegerField(default=0)
    reward = models.FloatField(null=True)
    success = models.BooleanField(null=True)
    fault_source = models.CharField(max_length=16, blank=True)
    fault_kind = models.CharField(max_length=16, blank=True)
    fault_detail = models.TextField(blank=True)
    fault_traceback = models.TextField(blank=True)
    fault_provoked = models.BooleanField(default=False)

    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    objects = EpisodeQuerySet.as_manager()

    class Meta:
        # Few, since the step path pays for each. Lists have an index of their own, in `finding`.
        indexes = [
            models.Index(fields=["release", "-created_at", "-id"], name="episodes_by_release"),
            models.Index(fields=["gateway"], condition=Q(status="running"), name="live_episodes"),
        ]
        constraints = [
            models.CheckConstraint(
                name="a_fault_is_never_a_reward",
                condition=Q(status__in=GRADED) | Q(reward__isnull=True, success__isnull=True),
            ),
            models.CheckConstraint(
                name="failed_means_a_named_fault",
                condition=Q(
                    status=Status.FAILED,
                    fault_source__in=get_args(FaultSource),
                    fault_kind__in=get_args(FaultKind),
                )
                | Q(~Q(status=Status.FAILED), fault_source="", fault_kind=""),
            ),
        ]

    def __str__(self) -> str:
        return f"episode {self.id}"

    def get_absolute_url(self) -> str:
        return reverse("episode", args=[self.id])

    @property
    def fault(self) -> Fault | None:
        if not self.fault_kind:
            return None
        source, kind = cast(FaultSource, self.fault_source), cast(FaultKind, self.fault_kind)
        return Fault(source, kind, self.fault_detail, self.fault_provoked, self.fault_traceback)

    def fail(self, fault: Fault) -> None:
        self.status, self.reward, self.success = Status.FAILED, None, None
        self.fault_source, self.fault_kind = fault.source, fault.kind
        self.fault_detail = fault.detail.replace("\0", "")
        self.fault_traceback = fault.traceback.replace("\0", "")


class Opening(models.Model):
    """What the agent was given before its first step."""

    episode = models.OneToOneField(Episode, models.CASCADE, primary_key=True)
    # Each is null where the release has it already.
    task = JSONTextField(null=True)
    tools = JSONTextField(null=True)
    # Asking for the prompt can change an ORS environment, so a replay must know when and how.
    messages = JSONTextField(null=True)
    prompt_form = models.CharField(max_length=8, blank=True)
    prompted_at = models.PositiveIntegerField(null=True)

    def __str__(self) -> str:
        return f"opening of episode {self.episode_id}"

    @property
    def shown_task(self) -> Json | None:
        """A custom task is stored with whatever answers its player put in it."""
        if self.task is None or self.episode.held_out:
            return None
        return answers.without_private(self.episode.release.manifest.tasks, self.task)


class Step(models.Model):
    pk = models.CompositePrimaryKey("episode_id", "seq")
    episode = models.ForeignKey(Episode, models.CASCADE, related_name="steps", db_index=False)
    seq = models.PositiveIntegerField()
    action = JSONTextField()
    messages = JSONTextField()
    tools = JSONTextField(null=True)
    reward = models.FloatField(null=True)
    # The episode's, once this step was over.
    status = models.CharField(max_length=16, choices=Status)
    resume_token = models.CharField(max_length=32, blank=True)
    seconds = models.FloatField()
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="a_failed_step_has_no_reward",
                condition=~Q(status=Status.FAILED) | Q(reward__isnull=True),
            )
        ]

    def __str__(self) -> str:
        return f"step {self.seq} of episode {self.episode_id}"

    @property
    def transition(self) -> Transition:
        return Transition(
            self.seq,
            msgspec.convert(self.action, Action),
            msgspec.convert(self.messages, list[Message]),
            msgspec.convert(self.tools, Tools | None),
            self.reward,
            self.status,
        )


class Score(models.Model):
    """One verifier's judgement of an episode. Rows are only ever added."""

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="scores", db_index=False)
    verifier = models.CharField(max_length=100)
    verifier_version = models.CharField(max_length=64)
    reward = models.FloatField()
    success = models.BooleanField(null=True)
    components = JSONTextField(null=True)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "episode", "verifier", "verifier_version", name="one_score_a_verifier_version"
            )
        ]

    def __str__(self) -> str:
        return f"{self.verifier} score of episode {self.episode_id}"
