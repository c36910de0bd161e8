from __future__ import annotations

from datetime import timedelta
from uuid import uuid4

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from accounts.models import Actor, Membership, User
from environments.fields import JSONTextField
from episodes.models import Episode
from episodes.models.expiring import Expiring
from inference.models import Model

# A key that an agent left in a log must not call the model for ever.
LONGEST_IDLE = timedelta(hours=24)


class Tokenizer(models.Model):
    """A copy of a model's tokenizer and chat template, so that stored ids can always be read."""

    # The Hugging Face id or the folder, and for a folder a hash of its files' sizes and times.
    source = models.CharField(max_length=200)
    stamp = models.CharField(max_length=64, blank=True)

    file = models.FileField(max_length=200)
    sha256 = models.CharField(max_length=64)
    template = models.TextField()
    template_sha256 = models.CharField(max_length=64)
    # What the template calls `bos_token` and the like.
    special_tokens = JSONTextField()
    # How many ids the model has weights for, if it says.
    vocabulary = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("source", "stamp", name="one_copy_of_a_tokenizer")]

    def __str__(self) -> str:
        return self.source


class RecordingQuerySet(models.QuerySet["Recording"]):
    def visible_to(self, actor: Actor) -> RecordingQuerySet:
        """Its maker, and with an episode the model's other users too. It holds all that the
        episode showed, so nobody sees it who may not see that."""
        if not isinstance(actor, User):
            return self.none()
        episode = Exists(Episode.objects.visible_to(actor).filter(id=OuterRef("episode")))
        own, shared = Q(created_by=actor), Q(model__in=Model.objects.visible_to(actor))
        if actor.confinement:
            return self.filter(own, Q(episode=None) | Q(episode), model=actor.confinement.model)
        return self.filter((own & Q(episode=None)) | (Q(episode) & (own | shared)))

    def callable(self) -> RecordingQuerySet:
        """Those whose maker could still call the model."""
        member = Membership.objects.filter(
            user=OuterRef("created_by"), user__is_active=True, owner=OuterRef("model__owner")
        )
        return self.filter(Exists(member), model__retired_at=None)

    def with_parts(self) -> RecordingQuerySet:
        return self.select_related("created_by", "model__owner", "tokenizer")


class Recording(Expiring):
    class History(models.TextChoices):
        SAMPLED = "sampled"  # Earlier turns are the ids that were sampled.
        TEMPLATE = "template"  # They are whatever the chat template makes of their text.

    class Status(models.TextChoices):
        OPEN = "open"
        CLOSED = "closed"
        EXPIRED = "expired"

    id = models.UUIDField(primary_key=True, default=uuid4)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="recordings")
    model = models.ForeignKey(Model, models.PROTECT, related_name="recordings")
    tokenizer = models.ForeignKey(Tokenizer, models.PROTECT, related_name="+", db_index=False)
    episode = models.ForeignKey(Episode, models.PROTECT, null=True, related_name="recordings")
    key_digest = models.CharField(max_length=64)

    history = models.CharField(max_length=8, choices=History, default=History.SAMPLED)
    # The settings that hold whatever the agent asks for.
    sampling = JSONTextField()

    # Also the number of its next call, which is how two gateways take turns.
    call_count = models.PositiveIntegerField(default=0)
    fork_count = models.PositiveIntegerField(default=0)
    stored_tokens = models.PositiveBigIntegerField(default=0)
    sampled_tokens = models.PositiveBigIntegerField(default=0)
    fault_count = models.PositiveIntegerField(default=0)
    last_fault = models.TextField(blank=True)

    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    used_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    objects = RecordingQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["expired_at", "episode", "created_at"],
                condition=Q(cleared_at=None),
                name="recordings_to_expire",
            )
        ]

    def __str__(self) -> str:
        return f"recording {self.id}"

    @property
    def is_open(self) -> bool:
        has_ended = self.closed_at or self.expired_at
        return not has_ended and timezone.now() - self.used_at < LONGEST_IDLE

    @property
    def status(self) -> Status:
        if self.expired_at:
            return self.Status.EXPIRED
        return self.Status.OPEN if self.is_open else self.Status.CLOSED


class Call(models.Model):
    """One reply of the model, with only the tokens that its prompt adds. See `tree.Node`."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="calls", db_index=False)
    number = models.PositiveIntegerField()

    parent = models.PositiveIntegerField(null=True)
    marks = models.BinaryField()
    setting = models.CharField(max_length=16)
    is_whole = models.BooleanField()
    fork = models.CharField(max_length=16, blank=True)
    fork_detail = models.TextField(blank=True)

    base = models.PositiveIntegerField(null=True)
    kept = models.PositiveIntegerField()
    # Little-endian arrays: the ids of 32 bits, the log-probabilities of 64.
    added = models.BinaryField()
    sampled = models.BinaryField()
    logprobs = models.BinaryField()
    routing = models.BinaryField(null=True)

    # Only where its prompt has images.
    shown = JSONTextField(null=True)
    sent_kept = models.PositiveIntegerField(default=0)
    sent_added = models.BinaryField(null=True)

    sampling = JSONTextField()
    weight_versions = JSONTextField()
    finish_reason = models.CharField(max_length=16)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("recording", "number", name="one_call_a_number")]

    def __str__(self) -> str:
        return f"call {self.number} of recording {self.recording_id}"


class Image(models.Model):
    """One that a call's prompt holds. Its file goes by `images.discard`."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="images", db_index=False)
    sha256 = models.CharField(max_length=64)
    media_type = models.CharField(max_length=16)
    file = models.FileField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint("recording", "sha256", name="one_copy_of_an_image")]

    def __str__(self) -> str:
        return f"image {self.sha256} of recording {self.recording_id}"
