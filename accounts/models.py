from __future__ import annotations

from datetime import datetime
from typing import Any, ClassVar
from uuid import UUID, uuid4

from django.conf import settings
from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.contrib.auth.models import UserManager as DjangoUserManager
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from accounts.confinements import Confinement
from accounts.names import LONGEST, validate_owner_name

LONGEST_SUBJECT = 200


class Role(models.IntegerChoices):
    """Each may do all that those before it may."""

    READER = 1, "reader"
    WRITER = 2, "writer"
    OWNER = 3, "owner"

    @classmethod
    def named(cls, label: str) -> Role:
        return cls[label.upper()]


class Scope(models.TextChoices):
    READ = "read", "See what you may see as a reader"
    PLAY = "play", "Play episodes"
    WRITE = "write", "Publish, yank, and see answers and held-out tasks"
    ADMIN = "admin", "Write, and manage access and secrets"


class Owner(models.Model):
    """The `owner` in `owner/name`. Users and organisations share one space of names."""

    class Kind(models.TextChoices):
        USER = "user"
        ORGANISATION = "organisation"

    name = models.CharField(max_length=LONGEST, unique=True, validators=[validate_owner_name])
    kind = models.CharField(max_length=16, choices=Kind)
    # Null means the hub's default.
    live_episode_quota = models.PositiveIntegerField(null=True, blank=True)
    storage_quota_mb = models.PositiveIntegerField(null=True, blank=True)
    device_quota = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("organisation" if self.is_organisation else "usage", args=[self.name])

    @property
    def is_organisation(self) -> bool:
        return self.kind == self.Kind.ORGANISATION

    def lock(self) -> None:
        """Until the transaction ends, others wait to change what is this owner's.

        Take it before any other lock, so that no two transactions wait for each other.
        """
        # Without `no_key`, every new row that refers to the owner would wait too.
        Owner.objects.select_for_update(no_key=True).get(id=self.id)


class UserManager(DjangoUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> User:
        return self.get(username=(username or "").lower())


class User(AbstractUser):
    username = models.CharField(max_length=LONGEST, unique=True, validators=[validate_owner_name])
    owner = models.OneToOneField(Owner, models.PROTECT, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    # What this request may do. A browser's session has every scope, and a token its own.
    scopes: frozenset[str] = frozenset(Scope.values)
    token_expires_at: datetime | None = None
    token_job: UUID | None = None
    confinement: Confinement | None = None

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        if is_new := self._state.adding:
            validate_owner_name(self.username)
            self.owner = Owner.objects.create(name=self.username, kind=Owner.Kind.USER)
        super().save(*args, **kwargs)
        if is_new:
            Membership.objects.create(owner=self.owner, user=self, role=Role.OWNER)


Actor = User | AnonymousUser


class Membership(models.Model):
    """A user's role in an owner. Users own their own names, so one query finds every right."""

    owner = models.ForeignKey(Owner, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships", db_index=False)
    role = models.PositiveSmallIntegerField(choices=Role)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint("user", "owner", name="one_role_an_owner")]

    def __str__(self) -> str:
        return f"{self.user} as {self.get_role_display()} of {self.owner}"


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def usable(self) -> InvitationQuerySet:
        """Those that have not expired, and whose makers could make them again today."""
        owns = Membership.objects.filter(
            owner=models.OuterRef("organisation"), user=models.OuterRef("made_by"), role=Role.OWNER
        )
        entitled = models.Exists(owns) | models.Q(organisation=None, made_by__is_superuser=True)
        backed = models.Q(made_by=None) | entitled & models.Q(made_by__is_active=True)
        return self.filter(backed, expires_at__gt=timezone.now())


class Invitation(models.Model):
    """A link into the hub, or into an organisation. Only its hash is kept, until it is used."""

    digest = models.CharField(max_length=64, unique=True, editable=False)
    note = models.CharField(max_length=100, blank=True)
    organisation = models.ForeignKey(Owner, models.CASCADE, null=True, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.READER)
    # Null for the operator, at the command line.
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="invitations")
    expires_at = models.DateTimeField()
    created_at = models.DateTimeField(auto_now_add=True)

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"invitation {self.id}"

    @property
    def admits_newcomers(self) -> bool:
        """Any user can own an organisation, so on a closed hub this takes the operator's leave."""
        by_operator = self.made_by is None or self.made_by.is_superuser
        return by_operator or settings.SIGNUP_IS_OPEN or settings.OWNERS_INVITE_NEWCOMERS


class Token(models.Model):
    """An API key. Only its hash is kept, so it is shown once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    scopes = models.JSONField()
    expires_at = models.DateTimeField(null=True)
    # Made by the hub for a page or a job, and not listed among the user's own.
    internal = models.BooleanField(default=False)
    # The job that plays with it. Only the hub's own code sets this.
    job = models.UUIDField(null=True, editable=False)
    # A `Confinement`, for a job that must not do all that its scopes allow.
    confinement = models.JSONField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)"

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class Event(models.Model):
    """Who published, yanked or changed access. Rows are only ever added."""

    owner = models.ForeignKey(Owner, models.PROTECT, related_name="events", db_index=False)
    # Null for the operator, at the command line.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="events")
    action = models.CharField(max_length=32)
    subject = models.CharField(max_length=LONGEST_SUBJECT)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["owner", "-created_at"], name="events_by_owner")]

    def __str__(self) -> str:
        return f"{self.user or 'The operator'} {self.action} {self.subject}"


class Notification(models.Model):
    """What one user is told on the site."""

    user = models.ForeignKey(User, models.CASCADE, related_name="notifications")
    owner = models.ForeignKey(Owner, models.CASCADE, related_name="+", db_index=False)
    event = models.CharField(max_length=64)
    text = models.TextField()
    page = models.CharField(max_length=500)
    created_at = models.DateTimeField(auto_now_add=True)
    read_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.text


class Webhook(models.Model):
    """Where an owner's events are posted. A URL's path is often a key, so only its origin shows."""

    owner = models.ForeignKey(Owner, models.CASCADE, related_name="webhooks")
    origin = models.TextField()
    url_ciphertext = models.TextField()
    secret_ciphertext = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"webhook to {self.origin}"


class Delivery(models.Model):
    """One event on its way to one webhook. Every try sends the same id and body."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=64)
    body = models.TextField()
    tries = models.PositiveSmallIntegerField(default=0)
    # What came of the last try.
    answer = models.TextField(blank=True)
    # When the next is made. Null once there will be none.
    due_at = models.DateTimeField(null=True, db_index=True)
    delivered_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"delivery {self.id}"

    @property
    def status(self) -> str:
        return "delivered" if self.delivered_at else "pending" if self.due_at else "failed"
