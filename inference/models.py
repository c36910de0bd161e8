from __future__ import annotations

from django.db import models
from django.urls import reverse

from accounts import access
from accounts.models import Actor, Owner, User
from accounts.names import LONGEST, validate_name


class ModelQuerySet(models.QuerySet["Model"]):
    def visible_to(self, actor: Actor) -> ModelQuerySet:
        """Its owner's members alone, since every call spends the owner's key."""
        return self.filter(owner__in=access.owners(actor))

    def in_use(self) -> ModelQuerySet:
        return self.filter(retired_at=None)

    def registered(self) -> ModelQuerySet:
        """Those in use that a user added."""
        return self.in_use().filter(in_training=False)


class Model(models.Model):
    """An OpenAI-compatible endpoint."""

    class Api(models.TextChoices):
        CHAT = "chat"
        TOKENS = "tokens"

    owner = models.ForeignKey(Owner, models.PROTECT, related_name="endpoints", db_index=False)
    name = models.CharField(max_length=LONGEST, validators=[validate_name])
    url = models.CharField(max_length=500)
    served_as = models.CharField(max_length=200)
    api = models.CharField(max_length=8, choices=Api, default=Api.CHAT)
    tokenizer = models.CharField(max_length=200, blank=True)
    ciphertext = models.TextField(blank=True)
    # Models of one family share their biases, so one should not judge another.
    family = models.CharField(max_length=LONGEST, blank=True)

    # In dollars for a million tokens.
    input_price = models.FloatField(null=True, blank=True)
    output_price = models.FloatField(null=True, blank=True)

    concurrency = models.PositiveIntegerField(default=16)
    timeout = models.FloatField(default=600)
    retries = models.PositiveIntegerField(default=5)

    # It stands for a training run's weights. Only the hub changes it, and only its jobs call it.
    in_training = models.BooleanField(default=False, db_default=False)

    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # It takes no more calls, and has lost its key. Its evaluations stay.
    retired_at = models.DateTimeField(null=True, blank=True)

    objects = ModelQuerySet.as_manager()

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                "owner", "name", condition=models.Q(retired_at=None), name="one_model_a_name"
            )
        ]

    def __str__(self) -> str:
        return f"{self.owner.name}/{self.name}"

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.owner.name, self.name])

    @property
    def has_key(self) -> bool:
        return bool(self.ciphertext)


class Share(models.Model):
    """One caller's part of a model's concurrency limit, for as long as it keeps renewing it."""

    model = models.ForeignKey(Model, models.CASCADE, related_name="shares", db_index=False)
    holder = models.UUIDField()
    wanted = models.PositiveIntegerField()
    held = models.PositiveIntegerField()
    # The endpoint asked for no calls until then.
    paused_until = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("model", "holder", name="one_share_a_holder")]

    def __str__(self) -> str:
        return f"{self.held} of model {self.model_id}'s calls"
