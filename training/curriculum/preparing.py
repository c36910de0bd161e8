"""The job that makes a curriculum's pool: each task's environment, and its two vectors."""

import time
from typing import Any

import numpy as np
from django.core.files.storage import default_storage
from django.db import transaction

from jobs.leases import Lease, LeaseLost
from training.curriculum import files
from training.curriculum.features import gathering, graph, topologies
from training.curriculum.features.materials import Material
from training.curriculum.models import Curriculum, Source

SOURCES_AT_ONCE = 100
# They never compare tasks, so their pools need no vectors.
BASELINES = ("random", "beta")


def prepare(lease: Lease) -> None:
    curriculum = Curriculum.objects.filter(job=lease.job, deleted_at=None, pool="").first()
    if curriculum is None:
        return
    sources = _store_sources(lease, curriculum)
    pool = _pool(lease, curriculum, sources)
    _keep(lease, curriculum, files.write(curriculum.id, "pool", pool))


def _store_sources(lease: Lease, curriculum: Curriculum) -> list[Source]:
    lease.begin("Listing the environments", 0.05)
    described = files.read(curriculum.draft.name, "sources")["sources"]
    sources = [Source(curriculum=curriculum, **each) for each in described]
    for start in range(0, len(sources), SOURCES_AT_ONCE):
        Source.objects.bulk_create(sources[start : start + SOURCES_AT_ONCE], ignore_conflicts=True)
    return sources


def _pool(lease: Lease, curriculum: Curriculum, sources: list[Source]) -> dict[str, Any]:
    """It lacks `abstract` where that is the same as `concrete`."""
    if curriculum.is_hosted:
        counts = [source.count for source in sources]
        pool = {"environment": np.repeat(np.arange(len(sources), dtype=np.int32), counts)}
    else:
        pool = files.read(curriculum.draft.name, "ids", "environment", "concrete", "abstract")
    if curriculum.strategy in BASELINES:
        pool.pop("abstract", None)
        return pool | {"concrete": np.zeros((curriculum.task_count, 1), np.float32)}
    if "concrete" in pool:
        return pool
    materials = _materials(lease, curriculum, sources)
    if curriculum.model:
        materials = topologies.describe(materials, curriculum.model, lease)
    lease.begin("Comparing the tasks", 0.8)
    concrete, abstract = graph.vectors(materials, lease.check)
    return {"concrete": concrete, "abstract": abstract} | pool


def _materials(lease: Lease, curriculum: Curriculum, sources: list[Source]) -> list[Material]:
    lease.begin("Reading the tasks", 0.1)
    if not curriculum.is_hosted:
        return list(map(Material, files.read(curriculum.draft.name, "texts")["texts"]))
    reader = curriculum.created_by
    reader.scopes = frozenset(curriculum.scopes)
    return gathering.of_pool(sources, reader, lease, _Progress(lease, curriculum).report)


class _Progress:
    """Opening a large pool's tasks takes minutes, so the job says now and then where it is."""

    def __init__(self, lease: Lease, curriculum: Curriculum) -> None:
        self._lease, self._tasks = lease, curriculum.task_count
        self._share = 0.2 if curriculum.model else 0.7
        self._reported_at = time.monotonic()

    def report(self, source: Source, doing: str, index: int) -> None:
        self._lease.check()
        if time.monotonic() - self._reported_at >= topologies.REPORT_SECONDS:
            self._reported_at = time.monotonic()
            stage = f"{doing} task {index + 1:,} of {source.count:,} in {source.environment[:60]}"
            self._lease.begin(stage, 0.1 + self._share * (source.first + index) / self._tasks)


def _keep(lease: Lease, curriculum: Curriculum, name: str) -> None:
    own = Curriculum.objects.filter(id=curriculum.id, deleted_at=None, pool="")
    size = default_storage.size(name)
    with transaction.atomic():
        curriculum.owner.lock()
        is_kept = lease.held.exists() and own.update(pool=name, draft="", size=size)
    files.discard(curriculum.draft.name if is_kept else name)
    if not is_kept:
        raise LeaseLost
