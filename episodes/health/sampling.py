"""Replay a few live episodes, one at a time, to see whether their rewards repeat."""

import asyncio
import math
import random
import uuid
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from environments.models import Release
from episodes.models import Episode, SpotCheck, Status
from episodes.playables import Playable
from episodes.playthrough import Playthrough
from episodes.quarantine import flags
from episodes.replaying import rebuilding, replays
from episodes.replaying.replays import Script
from episodes.rewards.grading import Tally
from episodes.runners import Faulted
from rollyard import HubError

EVERY_SECONDS = 5
# Older ones are left, so that replays do not keep a template from going idle.
FRESH = timedelta(minutes=2)
CANDIDATES = 100
# The most that an episode may have cost, and how long its replay may take.
MOST_STEPS, MOST_SECONDS, PATIENCE_SECONDS = 500, 30, 120


async def check_one(warm: list[Playable]) -> None:
    for playable in random.sample(warm, len(warm)):
        if record := await asyncio.to_thread(choose, playable.release):
            check = SpotCheck(episode=record, release=playable.release)
            try:
                await asyncio.wait_for(_replay(playable, record, check), PATIENCE_SECONDS)
            except (HubError, Faulted, TimeoutError):
                check.repeats = None
            await asyncio.to_thread(_store, check)
            return


def objection(release: Release) -> str | None:
    """Why none of its episodes is replayed."""
    if not settings.REPLAYS_AN_HOUR:
        return "This hub's operator has turned replays off."
    if not release.manifest.verifier.gives_own_reward:
        return "Its whole reward comes from a verifier that runs afterwards, which a replay skips."
    return rebuilding.objection(release)


def choose(release: Release) -> Episode | None:
    if objection(release) or not _is_due(release):
        return None
    newest = Episode.objects.filter(release=release).order_by("-created_at", "-id")[:CANDIDATES]
    candidates = [each for each in newest if _is_fit(each)]
    done = SpotCheck.objects.filter(episode__in=candidates).values_list("episode", flat=True)
    if not (left := list(set(candidates) - {Episode(id=id) for id in done})):
        return None
    chosen = random.choice(left)
    chosen.release = release
    seconds = chosen.steps.aggregate(seconds=Sum("seconds", default=0))["seconds"]
    return chosen if seconds <= MOST_SECONDS else None


@transaction.atomic
def _store(check: SpotCheck) -> None:
    SpotCheck.objects.bulk_create([check], ignore_conflicts=True)
    if check.repeats is False:
        flags.flag_by_check(check.episode, "replay", "A replay did not earn the same reward.")


def _is_due(release: Release) -> bool:
    """A new release gets an hour's worth at once, and after that they are spread out."""
    most, checks = settings.REPLAYS_AN_HOUR, SpotCheck.objects.filter(release=release)
    times = list(checks.order_by("-created_at").values_list("created_at", flat=True)[:most])
    return len(times) < most or timezone.now() - times[0] >= timedelta(hours=1) / most


def _is_fit(episode: Episode) -> bool:
    """A player's secrets are not stored, and a world may have moved on."""
    is_plain = not (episode.custom or episode.world_id or episode.config.get("secrets"))
    is_live = not episode.is_audits and episode.gateway == settings.GATEWAY_NAME
    is_fresh = bool(episode.ended_at and episode.ended_at > timezone.now() - FRESH)
    is_whole = episode.status in (Status.FINISHED, Status.TRUNCATED)
    return is_plain and is_live and is_fresh and is_whole and 0 < episode.step_count <= MOST_STEPS


async def _replay(playable: Playable, record: Episode, check: SpotCheck) -> None:
    stored = Playthrough(record, await asyncio.to_thread(lambda: record.opening), playable)
    script, setup = await rebuilding.recall(stored, record.step_count)
    script = Script(record, script.opening, script.length, to_the_end=True)
    await script.require_verbatim()
    again = script.playthrough(playable, uuid.uuid4().hex)
    playable.forks.require_room(1)
    with playable.forks.holding(again.name):
        try:
            await replays.play_out(again, setup, script)
        finally:
            await again.end_process()
    fault = again.record.fault
    check.reward = await _own_reward(script, playable.release)
    check.replayed_reward = None if fault else again.tally.total
    if not fault or (fault.source == "environment" and fault.kind != "timeout"):
        check.repeats = not fault and _is_same(check.reward, check.replayed_reward)


async def _own_reward(script: Script, release: Release) -> float | None:
    tally = Tally(release.manifest.verifier)
    async for step in script.steps():
        tally.add(step.transition.messages)
    tally.add(script.opening.settling)
    return tally.total


def _is_same(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return one is other
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-9)
