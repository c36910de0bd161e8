from __future__ import annotations

from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, AnonymousUser
from django.contrib.auth.models import UserManager as DjangoUserManager
from django.db import models, transaction

from accounts.names import LONGEST, validate_owner_name


class Owner(models.Model):
    """The `owner` in `owner/name`. Users and organisations share one space of names."""

    class Kind(models.TextChoices):
        USER = "user"
        ORGANISATION = "organisation"

    name = models.CharField(max_length=LONGEST, unique=True, validators=[validate_owner_name])
    kind = models.CharField(max_length=16, choices=Kind)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class UserManager(DjangoUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> User:
        return self.get(username=(username or "").lower())


class User(AbstractUser):
    username = models.CharField(max_length=LONGEST, unique=True, validators=[validate_owner_name])
    owner = models.OneToOneField(Owner, models.PROTECT, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding:
            validate_owner_name(self.username)
            self.owner = Owner.objects.create(name=self.username, kind=Owner.Kind.USER)
        super().save(*args, **kwargs)


Actor = User | AnonymousUser


class Token(models.Model):
    """An API key. Only its hash is kept, so it is shown once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)"
