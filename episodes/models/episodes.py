from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import cast, get_args

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.urls import reverse

from accounts import access
from accounts.models import Actor, Role, User
from environments.fields import JSONTextField
from environments.models import Environment, Release, TaskFlag
from episodes.models.expiring import Expiring
from episodes.shapes import Fault, FaultKind, FaultSource


class Status(models.TextChoices):
    RUNNING = "running"
    GRADING = "grading"
    FINISHED = "finished"
    TRUNCATED = "truncated"
    ABANDONED = "abandoned"
    FAILED = "failed"


GRADED = (Status.FINISHED, Status.TRUNCATED, Status.ABANDONED)
# In any other status, nothing that the index of episodes holds ever changes again.
OPEN = (Status.RUNNING, Status.GRADING)


class Recurrence(models.TextChoices):
    """What came of replaying the actions that led to a fault."""

    PENDING = "pending"
    RECURS = "recurs"
    ONCE = "once"
    UNKNOWN = "unknown"


class Quarantine(models.TextChoices):
    """Why an episode is kept out of training. Where several hold, the first counts."""

    FLAGGED = "flagged"
    FLAGGED_TASK = "flagged_task", "Of a flagged task"
    FAILED = "failed"


# Only a query that repeats this can use the index `played_by_task`.
PLAYED = ~Q(status=Status.RUNNING)
# A fault that awaits its replay, in the terms of the index `unprovoked_faults`.
UNEXAMINED = Q(status=Status.FAILED, fault_provoked=False, fault_recurrence=Recurrence.PENDING)


class EpisodeQuerySet(models.QuerySet["Episode"]):
    def visible_to(self, actor: Actor) -> EpisodeQuerySet:
        """Writers see every episode of their environments. Readers see those that are not held
        out, and so does everyone where the owner has opened them. Players see their own.
        An audit's hold solutions, so they are for writers alone."""
        team = Q(release__environment__owner__in=access.owners(actor))
        opened = Q(release__environment__episodes_public_since__lte=F("created_at"))
        shared = Q(held_out=False) & (team | opened)
        if isinstance(actor, User):
            shared |= Q(player=actor)
        written = Q(release__environment__owner__in=access.owners(actor, Role.WRITER))
        allowed = written | (shared & ~Q(door=Episode.Door.AUDIT))
        if isinstance(actor, User) and actor.confinement:
            own = [Q(split=name, release__in=ids) for name, ids in actor.confinement.splits.items()]
            allowed &= Q(player=actor) & Q(Q(id=None), *own, _connector=Q.OR)
        return self.filter(allowed, release__environment__in=Environment.objects.visible_to(actor))

    def without_audits(self) -> EpisodeQuerySet:
        """For whatever lists, counts or learns from episodes. An audit's are reached by link."""
        return self.exclude(door=Episode.Door.AUDIT)

    def with_quarantine(self) -> EpisodeQuerySet:
        return self.annotate(quarantine=why_quarantined())  # type: ignore[no-redef]

    def quarantined(self, reasons: Collection[str] = Quarantine.values) -> EpisodeQuerySet:
        return self.alias(why=why_quarantined()).filter(why__in=reasons)

    def outside_quarantine(self) -> EpisodeQuerySet:
        """Those that may be trained on, if they are not held out."""
        return self.without_audits().alias(why=why_quarantined()).filter(why__isnull=True)

    def played_by(self, user: User) -> EpisodeQuerySet:
        return self.visible_to(user).filter(player=user)

    def for_display(self) -> EpisodeQuerySet:
        """With the release's name, and a true count of steps for episodes that still run."""
        bulky = ("release__readme", "release__variants_data")
        joined = self.select_related("release__environment__owner", "world").defer(*bulky)
        return joined.annotate(steps_so_far=steps_stored())


def why_quarantined() -> Case:
    flags = apps.get_model("episodes", "EpisodeFlag").objects.filter(episode=OuterRef("id"))
    task = {name: OuterRef(name) for name in ("release", "variant", "split", "index")}
    return Case(
        When(Exists(flags), then=Value(Quarantine.FLAGGED.value)),
        When(Exists(TaskFlag.objects.filter(**task)), then=Value(Quarantine.FLAGGED_TASK.value)),
        When(status=Status.FAILED, then=Value(Quarantine.FAILED.value)),
        output_field=models.CharField(null=True),
    )


def steps_stored() -> Case:
    """Or how many there were, once they have expired."""
    steps = apps.get_model("episodes", "Step").objects.filter(episode=OuterRef("id"))
    last = steps.order_by("-seq").values("seq")[:1]
    expired = When(expired_at__isnull=False, then="step_count")
    return Case(
        expired, default=Coalesce(Subquery(last) + 1, 0), output_field=models.IntegerField()
    )


class Episode(Expiring):
    """The summary. Everything bulky is in `Opening` and `Step`, so that lists stay fast."""

    class Door(models.TextChoices):
        ORS = "ors", "ORS"
        REST = "rest", "REST"
        MCP = "mcp", "MCP"
        AUDIT = "audit", "Audit"  # The hub played it, and kept it as proof of a finding.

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
    # It was made up, reconfigured or branched, so it counts toward no score.
    custom = models.BooleanField(default=False)
    held_out = models.BooleanField(default=False)

    group = models.UUIDField(null=True)
    # A branch repeats its parent's first `branched_at` steps.
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    branched_at = models.PositiveIntegerField(null=True)

    # Its files began as this version of this world. Only one that writes it makes the next.
    world = models.ForeignKey(
        "World", models.PROTECT, null=True, related_name="episodes", db_index=False
    )
    world_version = models.PositiveIntegerField(null=True)
    writes_world = models.BooleanField(default=False, db_default=False)

    # Who may write to it. Taking it over raises the epoch.
    gateway = models.CharField(max_length=200)
    epoch = models.PositiveIntegerField(default=0)
    # How often its sandbox was lost, and made again by replay.
    rebuilds = models.PositiveIntegerField(default=0)

    # How it ended. These are written once, at the end, so that a step costs one insert.
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    step_count = models.PositiveIntegerField(default=0)
    reward = models.FloatField(null=True)
    success = models.BooleanField(null=True)
    fault_source = models.CharField(max_length=16, blank=True)
    fault_kind = models.CharField(max_length=16, blank=True)
    fault_detail = models.TextField(blank=True)
    fault_traceback = models.TextField(blank=True)
    # These two follow later, once the hub has replayed the fault.
    fault_recurrence = models.CharField(max_length=8, choices=Recurrence, blank=True)
    fault_provoked = models.BooleanField(default=False)

    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    objects = EpisodeQuerySet.as_manager()

    class Meta:
        # Few, since the step path pays for each. Lists have an index of their own, in `finding`.
        indexes = [
            models.Index(fields=["release", "-created_at", "-id"], name="episodes_by_release"),
            models.Index(fields=["gateway"], condition=Q(status="running"), name="live_episodes"),
            models.Index(fields=["group"], condition=Q(group__isnull=False), name="grouped"),
            models.Index(
                fields=["release", "split", "index", "status"],
                condition=PLAYED,
                name="played_by_task",
            ),
            models.Index(
                fields=["release", "-created_at", "-id"],
                condition=Q(status="failed"),
                name="failed_by_release",
            ),
            models.Index(
                fields=["fault_recurrence", "ended_at"],
                condition=Q(status="failed", fault_provoked=False),
                name="unprovoked_faults",
            ),
            models.Index(
                fields=["expired_at", "ended_at"],
                condition=Q(ended_at__isnull=False, cleared_at=None),
                name="episodes_to_expire",
            ),
        ]
        constraints = [
            # This refuses a second episode in a busy world, and one that began from stale files.
            models.UniqueConstraint(
                fields=["world", "world_version"],
                condition=Q(writes_world=True) & ~Q(status=Status.FAILED),
                name="one_episode_moves_a_world_on",
            ),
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

    @cached_property
    def quarantine(self) -> str | None:
        """One of `Quarantine`, or None. `with_quarantine` spares each episode this query."""
        stored = Episode.objects.filter(id=self.id).values_list(why_quarantined(), flat=True)
        return cast(str | None, stored.first())

    @property
    def is_audits(self) -> bool:
        return self.door == self.Door.AUDIT

    @property
    def failed_in_grading(self) -> bool:
        """Every step of it was sound."""
        return self.fault_source == "verifier" and bool(self.release.manifest.verifier.plan)

    @property
    def idle_timeout(self) -> float:
        return float(self.config.get("idle_timeout", settings.EPISODE_IDLE_SECONDS))

    def fail(self, fault: Fault) -> None:
        self.status, self.reward, self.success = Status.FAILED, None, None
        self.fault_source, self.fault_kind = fault.source, fault.kind
        self.fault_detail = fault.detail.replace("\0", "")
        self.fault_traceback = fault.traceback.replace("\0", "")
