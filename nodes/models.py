from __future__ import annotations

from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now


class Role(models.TextChoices):
    WEB = "web"  # Gateways, and the sandboxes of their episodes.
    WORKER = "worker"  # Jobs.
    SCHEDULER = "scheduler"  # Wakes the sweeps.


def recently_seen() -> models.Q:
    """By the database's clock, so that the nodes' own may disagree."""
    return models.Q(seen_at__gte=Now() - timedelta(seconds=settings.NODE_LAPSE_SECONDS))


class NodeQuerySet(models.QuerySet["Node"]):
    def present(self) -> NodeQuerySet:
        return self.filter(recently_seen())


class Node(models.Model):
    """One supervisor and its processes, with a data folder of their own."""

    name = models.CharField(max_length=63, primary_key=True)
    # Of its data folder, which tells a node that restarts from another that took its name.
    identity = models.CharField(max_length=32)
    # Of its secret key, which every node must share.
    key_digest = models.CharField(max_length=16)
    # Which bucket and which of the broker's databases it uses.
    shared_names = models.JSONField(default=dict)
    version = models.CharField(max_length=32)
    roles = models.JSONField(default=list)
    sandbox = models.CharField(max_length=16)
    # What it offers to training runs, as `equipment.Equipment`. Null unless it is a worker.
    equipment = models.JSONField(null=True)
    draining = models.BooleanField(default=False)
    started_at = models.DateTimeField()
    # Null once it has stopped in good order.
    seen_at = models.DateTimeField(null=True)
    stopped_at = models.DateTimeField(null=True)

    objects = NodeQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class GatewayQuerySet(models.QuerySet["Gateway"]):
    def present(self) -> GatewayQuerySet:
        return self.filter(recently_seen())


class Gateway(models.Model):
    """One gateway process, as it last described itself."""

    name = models.CharField(max_length=70, primary_key=True)  # NODE/NUMBER
    node = models.ForeignKey(Node, models.CASCADE, related_name="gateways")
    # Where the others reach it, as HOST:PORT. Empty on a hub with one gateway.
    address = models.CharField(max_length=300, blank=True)
    capacity = models.PositiveIntegerField()
    # Sandboxes that are starting, running or ending.
    load = models.PositiveIntegerField(default=0)
    # The environments, as OWNER/NAME, that it can start without a wait.
    warm = models.JSONField(default=list)
    # Live episodes of its busiest releases, by their ids.
    demand = models.JSONField(default=dict)
    # Whether it has heard that its node is.
    draining = models.BooleanField(default=False)
    seen_at = models.DateTimeField(null=True)

    objects = GatewayQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Claim(models.Model):
    """Which gateway starts an episode. Once that is stored, its own row says who holds it."""

    id = models.UUIDField(primary_key=True)
    gateway = models.CharField(max_length=70)
    created_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"claim of {self.gateway} on {self.id}"


class Seat(models.Model):
    """A sandbox that counts toward its player's quota, on whichever gateway."""

    id = models.UUIDField(primary_key=True)
    player = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    gateway = models.CharField(max_length=70)

    def __str__(self) -> str:
        return f"seat {self.id}"
