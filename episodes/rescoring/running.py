"""A rescoring's job. What it has stored is never done again, so it resumes by starting over."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from episodes.models import AWAITED, Episode, RescoredEpisode, Rescoring, Score
from episodes.playables import Playable
from episodes.rescoring import plans, starting
from episodes.rewards import rubrics
from episodes.runners import Faulted
from episodes.shapes import Fault
from episodes.verifiers import attempts, kinds
from episodes.verifiers.base import Attempt, Component, Means, Verdict, is_provocable
from inference.calling import Caller
from jobs import loops
from jobs.leases import Lease, LeaseLost
from jobs.lifecycle import JobFailed
from rollyard import HubError
from sandboxes.forks import Forks

# Judges mostly wait, and have limits of their own. Programs share the node with live episodes.
JUDGED_AT_ONCE, RUN_AT_ONCE = 32, 4
ROUND_SECONDS = 0.5
MOST_OUTAGES_IN_A_ROW = 20

# Episodes that are scored, and stored, together: one alone, or those of a group that is ranked.
Batch = list[UUID]


def run(lease: Lease) -> None:
    joined = "release__environment__owner", "release__build", "origin"
    rescoring = Rescoring.objects.select_related(*joined).get(job=lease.job)
    if rescoring.size is None:
        lease.begin("Listing the episodes", 0)
        starting.list_episodes(rescoring)
    _adopt_earlier_scores(rescoring)
    work = Pass(lease, rescoring, _batches(rescoring))
    lease.begin(f"Scoring {work.left:,} of {rescoring.size:,} episodes", work.progress)
    loops.run(work.run(Playable(rescoring.release, Forks())))


class Pass:
    def __init__(self, lease: Lease, rescoring: Rescoring, batches: list[Batch]) -> None:
        self.lease, self.rescoring = lease, rescoring
        self.left = sum(map(len, batches))
        self._waiting = deque(batches)
        self._outages_in_a_row = 0

    @property
    def progress(self) -> float:
        return 1 - self.left / (self.rescoring.size or 1)

    async def run(self, playable: Playable) -> None:
        release, asked_at = playable.release, self.rescoring.created_at
        try:
            version = await asyncio.to_thread(rubrics.version_at, release, asked_at)
            async with Caller() as caller:
                await self._score_all(Means(playable, caller, release.environment.owner, version))
        finally:
            playable.forks.close()

    async def _score_all(self, means: Means) -> None:
        width = JUDGED_AT_ONCE if self.rescoring.plan.judges else RUN_AT_ONCE
        running: set[asyncio.Task[dict[UUID, Verdict]]] = set()
        try:
            while self._waiting or running:
                while self._waiting and len(running) < width:
                    running.add(asyncio.create_task(self._score(self._waiting.popleft(), means)))
                done, running = await asyncio.wait(
                    running, timeout=ROUND_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                await asyncio.to_thread(self._keep, [task.result() for task in done])
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _score(self, batch: Batch, means: Means) -> dict[UUID, Verdict]:
        records = await asyncio.to_thread(self._with_rivals, batch)
        read = {record.id: await _read(record, means.playable) for record in records}
        sound = [each for each in read.values() if isinstance(each, Attempt)]
        verdicts = iter(await self._verify(sound, means))
        found = {
            id: each if isinstance(each, Fault) else next(verdicts) for id, each in read.items()
        }
        return {id: found[id] for id in batch}

    async def _verify(self, sound: Sequence[Attempt], means: Means) -> list[Verdict]:
        try:
            verdicts = await kinds.verify(self.rescoring.plan, sound, means) if sound else []
        except HubError as error:
            return [Fault("hub", "exception", error.detail)] * len(sound)
        if (top := plans.top(self.rescoring.plan, self.rescoring.origin)) is not None:
            kinds.succeed_at(top, verdicts)
        return verdicts

    def _with_rivals(self, batch: Batch) -> list[Episode]:
        """A rank is within the whole group, whichever of it were chosen."""
        release = self.rescoring.release
        records = list(Episode.objects.filter(id__in=batch))
        if self.rescoring.plan.uses("pairwise"):
            records += (
                starting.scorable(release).filter(group=records[0].group).exclude(id__in=batch)
            )
        for record in records:
            record.release = release
        return sorted(records, key=lambda record: record.id)

    def _keep(self, scored: list[dict[UUID, Verdict]]) -> None:
        for verdicts in scored:
            self.left -= len(verdicts)
            with transaction.atomic():
                if not self.lease.held.update(progress=self.progress):
                    raise LeaseLost
                for id, verdict in verdicts.items():
                    _store(self.rescoring, id, verdict)
        for verdicts in scored:
            for id, verdict in verdicts.items():
                self._note(id, verdict)
        self.lease.check()

    def _note(self, id: UUID, verdict: Verdict) -> None:
        """A judge that is down, or a misspelt field, would otherwise be tried on every episode."""
        if isinstance(verdict, Fault):
            self.lease.log(f"Episode {id} has no new score. {verdict.detail}")
        if isinstance(verdict, Component) or is_provocable(verdict) or verdict.kind == "bad_reward":
            self._outages_in_a_row = 0
            return
        self._outages_in_a_row += 1
        if self._outages_in_a_row >= MOST_OUTAGES_IN_A_ROW:
            cause = f"{verdict.detail} {verdict.traceback[-1000:]}".strip()
            raise JobFailed(f"{MOST_OUTAGES_IN_A_ROW} episodes failed in a row. {cause}")


async def _read(record: Episode, playable: Playable) -> Attempt | Fault:
    try:
        return await attempts.read(record, playable)
    except Faulted as faulted:
        return faulted.fault
    except HubError as error:
        return Fault("hub", "exception", error.detail)


def _awaited(rescoring: Rescoring) -> QuerySet[RescoredEpisode]:
    return rescoring.entries.filter(AWAITED)


def _adopt_earlier_scores(rescoring: Rescoring) -> None:
    """So the same rescoring again asks no judge twice, and tries only what failed."""
    earlier = Score.objects.filter(episode=OuterRef("episode"), **_key(rescoring))
    scored = _awaited(rescoring).filter(Exists(earlier)).values_list("id", flat=True)
    for some in starting.in_short_writes(scored):
        entries = RescoredEpisode.objects.filter(AWAITED, id__in=some)
        entries.update(score=Subquery(earlier.values("id")))


def _batches(rescoring: Rescoring) -> list[Batch]:
    is_ranked = rescoring.plan.uses("pairwise")
    batches: defaultdict[UUID | None, Batch] = defaultdict(list)
    for id, group in _awaited(rescoring).order_by("id").values_list("episode", "episode__group"):
        batches[group if is_ranked else id].append(id)
    return list(batches.values())


def _store(rescoring: Rescoring, id: UUID, verdict: Verdict) -> None:
    entry = _awaited(rescoring).filter(episode=id)
    if isinstance(verdict, Fault):
        entry.update(fault_data=msgspec.to_builtins(verdict))
        return
    given = {"reward": verdict.reward, "success": verdict.success, "created_at": timezone.now()}
    given["components"] = msgspec.to_builtins([verdict])
    entry.update(score=Score.objects.get_or_create(given, episode_id=id, **_key(rescoring))[0])


def _key(rescoring: Rescoring) -> dict[str, str]:
    return {"verifier": rescoring.verifier, "verifier_version": rescoring.verifier_version}
