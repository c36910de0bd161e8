from __future__ import annotations

from functools import cached_property

import msgspec
from django.db import models
from django.urls import reverse

from accounts.models import Actor, User
from environments import lookup
from environments.fields import JSONTextField
from environments.models import Release
from evaluations import freezing
from evaluations.definitions import Definition


class BenchmarkQuerySet(models.QuerySet["Benchmark"]):
    def visible_to(self, actor: Actor) -> BenchmarkQuerySet:
        return self.filter(release__in=Release.objects.visible_to(actor))


class Benchmark(models.Model):
    """Never changed, but for its name."""

    # The release's id, then the hash of the definition. So one that is no row can be found.
    id = models.CharField(primary_key=True, max_length=64)
    release = models.ForeignKey(Release, models.PROTECT, related_name="benchmarks")
    definition_data = JSONTextField()
    # Given by a writer. One without is described by its definition.
    name = models.CharField(max_length=100, blank=True)
    is_default = models.BooleanField(default=False)  # Of its split.
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = BenchmarkQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.release} {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("benchmark", args=[self.id])

    @cached_property
    def definition(self) -> Definition:
        return msgspec.convert(self.definition_data, Definition)

    @property
    def title(self) -> str:
        title = self.name or self.description
        return f"{title}, by shaped reward" if self.is_shaped else title

    @property
    def is_shaped(self) -> bool:
        """Whether its scores count the bonuses of a shaping function."""
        return self.definition.scorer.metric == "reward" and bool(self.release.manifest.shaping)

    @property
    def description(self) -> str:
        definition, variants = self.definition, self.release.variants
        words = [f"{definition.variant} " * (len(variants) > 1) + definition.split]
        if not self.is_default:
            variant = lookup.find_variant(self.release, definition.variant)
            count = lookup.find_split(variant, definition.split).count
            words += freezing.differences(definition, count)
        return ", ".join(words)

    @property
    def size(self) -> int:
        """How many trials an evaluation has."""
        return len(self.definition.indexes) * self.definition.rollouts

    @property
    def is_held_out(self) -> bool:
        return self.definition.split in self.release.manifest.tasks.held_out

    @property
    def can_score_training(self) -> bool:
        """Whether it gives a mean reward, on tasks that are not for training."""
        definition = self.definition
        variant = lookup.find_variant(self.release, definition.variant)
        is_unseen = self.is_held_out or lookup.find_split(variant, definition.split).type != "train"
        return is_unseen and definition.scorer.metric == "reward"

    def seed_of(self, index: int) -> int:
        secret = self.release.salt if self.is_held_out else ""
        return freezing.seed(self.definition, index, secret)
