from __future__ import annotations

import secrets
import uuid
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse
from packaging.version import Version

from accounts import access
from accounts.models import Actor, Owner, Role, User
from accounts.names import LONGEST, validate_name
from environments.fields import JSONTextField
from environments.manifest import Manifest
from environments.variants import Variant
from jobs.models import Job
from sandboxes.models import Image


class EnvironmentQuerySet(models.QuerySet["Environment"]):
    def visible_to(self, actor: Actor) -> EnvironmentQuerySet:
        public = models.Q(private=False, has_been_ready=True)
        return self.filter(public | models.Q(owner__in=access.owners(actor)), is_scratch=False)


class Environment(models.Model):
    owner = models.ForeignKey(Owner, models.PROTECT, related_name="environments")
    name = models.CharField(max_length=LONGEST, validators=[validate_name])
    private = models.BooleanField(default=False)
    # Everyone who sees the environment may read the episodes begun since then.
    episodes_public_since = models.DateTimeField(null=True)
    has_been_ready = models.BooleanField(default=False)
    # A new release becomes the latest only once an audit has found nothing that blocks.
    requires_clean_audit = models.BooleanField(default=False, db_default=False)
    # It holds a release that is being tried, and nobody sees either. See uploads/candidates.py.
    is_scratch = models.BooleanField(default=False, db_default=False)
    # The release that a name without a version means. Null once all are yanked.
    latest = models.OneToOneField("Release", models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = EnvironmentQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("owner", "name", name="one_name_per_owner")]

    def __str__(self) -> str:
        return f"{self.owner.name}/{self.name}"

    def get_absolute_url(self) -> str:
        return reverse("environment", args=[self.owner.name, self.name])

    def get_publish_url(self) -> str:
        return f"{reverse('publish')}?{urlencode({'owner': self.owner.name, 'name': self.name})}"

    def next_version(self) -> str:
        """The patch after its highest."""
        highest = max(map(Version, self.releases.values_list("version", flat=True)))
        epoch = f"{highest.epoch}!" if highest.epoch else ""
        return f"{epoch}{highest.major}.{highest.minor}.{highest.micro + 1}"

    def is_writable_by(self, actor: Actor) -> bool:
        return access.has_role(actor, self.owner_id, Role.WRITER)


class Secret(models.Model):
    """A value that the environment's episodes get, and that nobody reads back."""

    environment = models.ForeignKey(
        Environment, models.CASCADE, related_name="secrets", db_index=False
    )
    name = models.CharField(max_length=100)
    ciphertext = models.TextField()
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    set_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint("environment", "name", name="one_secret_a_name")]

    def __str__(self) -> str:
        return self.name


class Build(models.Model):
    """A virtual environment, shared by the releases that lock the same packages."""

    digest = models.CharField(max_length=64, unique=True)
    python = models.CharField(max_length=100)
    # The hub's own did not fit, so a node's own is not taken for it, even at that minor version.
    has_other_python = models.BooleanField(default=False, db_default=False)
    # What it runs in. With none, its interpreter is the node's.
    image = models.ForeignKey(Image, models.PROTECT, null=True, related_name="builds")
    lock = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.digest[:12]

    @property
    def folder(self) -> Path:
        return settings.DATA_DIR / "builds" / self.digest


class ReleaseQuerySet(models.QuerySet["Release"]):
    def visible_to(self, actor: Actor) -> ReleaseQuerySet:
        """Until a release is ready it is its writers' alone: a traceback shows source code."""
        seen = models.Q(environment__private=False) | _as(actor, Role.READER)
        settled = models.Q(status__in=[Release.Status.READY, Release.Status.LIBRARY])
        return self.filter(seen & settled | _as(actor, Role.WRITER), environment__is_scratch=False)


def _as(actor: Actor, role: Role) -> models.Q:
    return models.Q(environment__owner__in=access.owners(actor, role))


def new_salt() -> str:
    return secrets.token_hex(16)


class Authorship(msgspec.Struct):
    """Of a release that a model wrote, shaped, or added tasks to."""

    model: str
    run: uuid.UUID  # The workshop's.
    tokens: int
    cost: float | None  # In dollars. None where no model had prices.


class Release(models.Model):
    class Status(models.TextChoices):
        BUILDING = "building"
        READY = "ready"
        FAILED = "failed"
        LIBRARY = "library"  # A wheel or an sdist that holds no environment: installed, not played.

    class Verdict(models.TextChoices):
        """Of its audits, leaving out the findings that an owner has accepted."""

        CLEAN = "clean"
        WARNINGS = "warnings"
        BLOCKED = "blocked"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="releases")
    version = models.CharField(max_length=64)
    # Without trailing zeros, so that 1.0 and 1.0.0 cannot both exist.
    canonical_version = models.CharField(max_length=64)
    published_by = models.ForeignKey(User, models.PROTECT, related_name="releases")
    created_at = models.DateTimeField(auto_now_add=True)

    # From the upload.
    digest = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    archive = models.FileField(max_length=200)
    archive_size = models.PositiveBigIntegerField(default=0)
    manifest_data = JSONTextField()
    readme = models.TextField(blank=True)
    # From the manifest, for the catalogue to search. Each tag has a space on both sides.
    format = models.CharField(max_length=32)
    task_type = models.CharField(max_length=32)
    tags = models.TextField(blank=True)
    description = models.TextField(blank=True)
    # The tasks of held-out splits are seeded from it.
    salt = models.CharField(max_length=32, default=new_salt)

    # Only the workshop sets it, so no upload can claim it or take it away.
    authorship_data = JSONTextField(null=True)

    # A yanked release stays, for those who name its version.
    yanked_at = models.DateTimeField(null=True)
    yank_reason = models.CharField(max_length=500, blank=True)
    # Found to show what its author meant to hide. It has failed for good, and left the index.
    quarantined = models.BooleanField(default=False)

    # From its audits, and from its live episodes. The verdict is empty until an audit gives one.
    verdict = models.CharField(max_length=16, choices=Verdict, blank=True, db_default="")
    # The audit that the verdict rests on: quick, full, or partial for some checks or variants.
    verdict_basis = models.CharField(max_length=8, blank=True, db_default="")
    # It was built while its environment required a clean audit.
    is_gated = models.BooleanField(default=False, db_default=False)
    unhealthy_since = models.DateTimeField(null=True)
    unhealthy_reason = models.CharField(max_length=500, blank=True, db_default="")

    # From the build.
    job = models.OneToOneField(Job, models.PROTECT, related_name="release")
    status = models.CharField(max_length=16, choices=Status, default=Status.BUILDING)
    build = models.ForeignKey(Build, models.PROTECT, null=True, related_name="releases")
    variants_data = JSONTextField(default=list)
    task_file = models.FileField(max_length=200, blank=True)
    task_file_size = models.PositiveBigIntegerField(default=0)
    # What it downloaded as it loaded. It may hold answers, and no route serves it.
    downloads = models.FileField(max_length=200, blank=True, db_default="")
    downloads_size = models.PositiveBigIntegerField(default=0, db_default=0)
    # Why each episode has to import the code afresh. Empty when a warm template can be forked.
    unforkable = models.TextField(blank=True)

    objects = ReleaseQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                "environment", "canonical_version", name="one_release_a_version"
            )
        ]

    def __str__(self) -> str:
        return f"{self.environment}@{self.version}"

    def get_absolute_url(self) -> str:
        environment = self.environment
        return reverse("release", args=[environment.owner.name, environment.name, self.version])

    def get_audit_url(self) -> str:
        environment = self.environment
        tab = reverse("environment-audit", args=[environment.owner.name, environment.name])
        return f"{tab}?{urlencode({'version': self.version})}"

    def is_open_to(self, actor: Actor) -> bool:
        """Whether one who sees the release may also see its files, diffs, wheels and tracebacks."""
        return not self.manifest.has_answers or self.environment.is_writable_by(actor)

    def manifest_for(self, actor: Actor) -> Manifest:
        """A verifier's wording tells how to please it, so it is as closed as the files are."""
        plain = self.manifest.for_players()
        return self.manifest if plain == self.manifest or self.is_open_to(actor) else plain

    @cached_property
    def manifest(self) -> Manifest:
        return msgspec.convert(self.manifest_data, Manifest)

    @cached_property
    def variants(self) -> list[Variant]:
        return msgspec.convert(self.variants_data, list[Variant])

    @property
    def authorship(self) -> Authorship | None:
        found: Authorship | None = msgspec.convert(self.authorship_data, Authorship | None)
        return found

    @property
    def task_count(self) -> int:
        return sum(split.count for variant in self.variants for split in variant.splits)

    @property
    def folder(self) -> Path:
        return settings.DATA_DIR / "releases" / self.id.hex


class TaskFlag(models.Model):
    """Keeps a task, and every episode of it, in quarantine."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="task_flags", db_index=False)
    variant = models.CharField(max_length=200)
    split = models.CharField(max_length=200)
    index = models.PositiveBigIntegerField()
    # The check that set it. Empty where a person did.
    check_name = models.CharField(max_length=40, blank=True)
    flagged_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.CharField(max_length=500)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "release", "variant", "split", "index", "check_name", name="one_flag_a_check"
            )
        ]

    def __str__(self) -> str:
        return f"flag on {self.split}/{self.index}"


class Workstation(models.Model):
    """The image that one of a release's tasks runs in, and what its build learnt of the task."""

    release = models.ForeignKey(
        Release, models.CASCADE, related_name="workstations", db_index=False
    )
    name = models.CharField(max_length=1200)
    image = models.ForeignKey(Image, models.PROTECT, related_name="workstations")
    findings = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint("release", "name", name="one_workstation_a_name")]

    def __str__(self) -> str:
        return self.name


class Distribution(models.Model):
    """A release's wheel or sdist, which the owner's index serves byte for byte. Never deleted."""

    SOURCE = "source"

    release = models.ForeignKey(
        Release, models.PROTECT, related_name="distributions", db_index=False
    )
    filename = models.CharField(max_length=255, db_index=True)
    # A wheel's compatibility tags, sorted and parted by spaces, or SOURCE.
    tags = models.CharField(max_length=1000)
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    file = models.FileField(max_length=200)
    requires_python = models.CharField(max_length=200, blank=True)
    # A wheel's METADATA, from which installers resolve without downloading it.
    metadata = models.BinaryField(default=b"")
    metadata_sha256 = models.CharField(max_length=64, blank=True)
    has_manifest = models.BooleanField(default=False)
    # Of the file that starts its environment. Empty where it holds none.
    entry_sha256 = models.CharField(max_length=64, blank=True)
    warnings = models.JSONField(default=list)
    uploaded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint("release", "filename", name="one_file_a_name"),
            models.UniqueConstraint("release", "tags", name="one_file_a_platform"),
        ]

    def __str__(self) -> str:
        return self.filename

    def get_absolute_url(self) -> str:
        return reverse("index-file", args=[self.release.environment.owner.name, self.filename])

    @property
    def is_wheel(self) -> bool:
        return self.tags != self.SOURCE
