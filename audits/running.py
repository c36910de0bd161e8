"""An audit's job. It keeps nothing until its end but proofs, so it resumes by starting over."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from audits import proofs, reports
from audits.examining import Examination, Keeper
from audits.findings import Place, Report, Scope
from audits.lab import Lab
from audits.lab.labs import Bench
from audits.models import Audit
from environments import secrets
from environments.models import Release
from environments.variants import Variant
from episodes.models import Episode, Status
from episodes.playables import Playable
from episodes.replaying import rebuilding
from episodes.rewards import rubrics
from episodes.verifiers.base import Means
from inference.calling import Caller
from jobs import loops
from jobs.leases import Lease
from sandboxes.forks import Forks

Result = TypeVar("Result")
Work = Callable[[Playable], Coroutine[Any, Any, Result]]

QUICK_SECONDS = 50
AT_ONCE, QUICK_AT_ONCE = min(16, 2 * (os.cpu_count() or 1)), 2
MOST_SUCCESSES, SUCCESSES_AMONG = 20, 2_000


def run(lease: Lease) -> None:
    joined = "release__environment__owner", "release__build"
    audit = Audit.objects.select_related(*joined).get(job=lease.job)
    reports.store(lease, audit, examine(lease, audit.release, audit.scope))


def examine(lease: Lease, release: Release, scope: Scope, keep: Keeper = proofs.store) -> Report:
    """`keep` is given each episode that proves a finding."""
    began = time.monotonic()
    report = play(lease, release, lambda playable: _audit(lease, scope, playable, keep))
    report.seconds = round(time.monotonic() - began, 1)
    return report


def play(lease: Lease, release: Release, work: Work[Result]) -> Result:
    """Run the work for as long as the job is this worker's."""
    playable = Playable(release, Forks(), is_brief=release.environment.is_scratch)
    return loops.run(_while_held(lease, work, playable))


async def _while_held(lease: Lease, begin: Work[Result], playable: Playable) -> Result:
    try:
        return await loops.while_held(lease, begin(playable))
    finally:
        if left := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(left, timeout=15)
        playable.forks.close()


async def _audit(lease: Lease, scope: Scope, playable: Playable, keep: Keeper) -> Report:
    release, report = playable.release, Report()
    deadline = time.monotonic() + (QUICK_SECONDS if scope.quick else math.inf)
    variants = [each for each in release.variants if each.name in (scope.variants or [each.name])]
    stored, version = await asyncio.to_thread(_terms, release)
    async with Caller() as caller:
        means = Means(playable, caller, release.environment.owner, version)
        room = asyncio.Semaphore(QUICK_AT_ONCE if scope.quick else AT_ONCE)
        bench = Bench(scope, means, lease.job.created_by_id, stored, room)
        for number, variant in enumerate(variants):

            async def begin(check: str, part: float, at: int = number) -> None:
                stage = f"{variants[at].name}: {check}" if len(variants) > 1 else check
                await asyncio.to_thread(lease.begin, stage[-100:], (at + part) / len(variants))

            lab = Lab(bench, variant, await asyncio.to_thread(_successes, release, variant))
            examination = Examination(lab, report, deadline, keep)
            if scope.quick and (objection := rebuilding.objection(release)):
                examination.skip(f"{objection} So only a full audit plays it.")
            else:
                await examination.run(begin)
    report.episodes_played = bench.played
    return report


def _terms(release: Release) -> tuple[dict[str, str], int]:
    ciphertexts = release.environment.secrets.values_list("name", "ciphertext")
    return secrets.decrypted(dict(ciphertexts)), rubrics.current_version(release)


def _successes(release: Release, variant: Variant) -> dict[Place, Episode]:
    """Of the recent episodes that did well, the shortest on each task."""
    recent = release.episodes.order_by("-created_at", "-id").values("id")[:SUCCESSES_AMONG]
    ended = Episode.objects.filter(id__in=list(recent.values_list("id", flat=True)))
    good = ended.filter(variant=variant.name, status=Status.FINISHED, custom=False, expired_at=None)
    # One that a person flagged may be the very hack that the audit should find.
    good = good.exclude(flags__check_name="")
    good = good.filter(success=True) or good.filter(success=None, reward__gt=0)
    found: dict[Place, Episode] = {}
    for record in good.order_by("-reward", "step_count")[:SUCCESSES_AMONG]:
        if len(found) < MOST_SUCCESSES and record.index is not None:
            found.setdefault(Place(record.split, record.index), record)
    return found
