"""What a gateway does unasked: expire and revoke, warm what is in demand, and adopt orphans."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from uuid import UUID

from django.conf import settings

from episodes import outages
from episodes.gateway import Gateway
from episodes.health import sampling
from episodes.live import DESERTED, LiveEpisode
from episodes.replaying import provocation, recovery
from episodes.rewards import ungraded
from episodes.shapes import Fault
from episodes.starting import admitting
from episodes.starting.admitting import Permit
from nodes import placement
from rollyard import HubError

logger = logging.getLogger(__name__)

TEND_SECONDS = 3
MOST_ADOPTED = 200

LOST_ACCESS = Fault("hub", "exception", "Its player lost access to the environment.")
# Or a trainer's dead worker would count as a zero against the rest of the group.
LEFT_ITS_GROUP = Fault("client", "timeout", "It was in a group, and its client went silent.")

Chore = Callable[[Gateway], Awaitable[None]]


def begin(gateway: Gateway) -> None:
    """Each on its own, since any may wait long for a database or a build."""
    often = min(TEND_SECONDS, settings.EPISODE_IDLE_SECONDS / 4)
    chores: dict[Chore, float] = {_watch_disk: 1, _expire_idle: often, _check_records: often}
    chores[_resume_grading] = TEND_SECONDS
    if settings.REPLAYS_AN_HOUR:
        chores[_replay_a_sample] = sampling.EVERY_SECONDS
    if settings.HAS_PEERS:
        chores |= {_warm_up: TEND_SECONDS, _adopt_orphans: settings.NODE_LAPSE_SECONDS / 2}
    for chore, seconds in chores.items():
        gateway.spawn(_repeat(chore, seconds, gateway))


async def _repeat(chore: Chore, seconds: float, gateway: Gateway) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore(gateway)
        except (HubError, *outages.ERRORS):  # The next round tries again.
            continue
        except Exception:
            logger.exception("%s failed", chore.__name__)


async def _watch_disk(gateway: Gateway) -> None:
    was_short, gateway.is_short_of_disk = gateway.is_short_of_disk, outages.is_short_of_disk()
    if gateway.is_short_of_disk and not was_short:
        logger.error("The disk of %s is full, so new steps are refused", settings.DATA_DIR)


async def _expire_idle(gateway: Gateway) -> None:
    is_outage = gateway.obstacle or not gateway.roster.is_in_touch
    for episode in gateway.episodes:
        if is_outage:  # A client that is being turned away is not idle, and may give up.
            episode.used_at, episode.awaits_client = time.monotonic(), True
        elif episode.is_stored and _is_idle(episode):
            gateway.spawn(_expire(episode))


async def _check_records(gateway: Gateway) -> None:
    for episode in gateway.episodes:
        if not (episode.is_stored or episode.lock.locked()):
            await episode.store_failure()
    await _revoke_forfeited(gateway)
    await asyncio.to_thread(provocation.settle_recent)


async def _resume_grading(gateway: Gateway) -> None:
    if gateway.obstacle:  # The journal may be about to look for a row that grading would remove.
        return
    if settings.HAS_PEERS and not gateway.roster.is_draining:
        await asyncio.to_thread(ungraded.claim_orphans, gateway.roster.standing(), MOST_ADOPTED)
    await gateway.grader.resume()


async def _replay_a_sample(gateway: Gateway) -> None:
    if not (gateway.obstacle or gateway.roster.is_draining):
        await sampling.check_one(gateway.playables.in_use())


async def _revoke_forfeited(gateway: Gateway) -> None:
    held = {
        episode: Permit(episode.record.player_id, episode.playable.release.environment_id)
        for episode in gateway.episodes
    }
    if held and (lost := await asyncio.to_thread(admitting.forfeited, set(held.values()))):
        for episode in (episode for episode in held if held[episode] in lost):
            gateway.spawn(episode.dismiss(LOST_ACCESS))


async def _warm_up(gateway: Gateway) -> None:
    if not gateway.roster.is_draining:
        for release in placement.in_demand(gateway.roster.others.values()):
            await (await gateway.playables.get(UUID(release))).prewarm()


async def _adopt_orphans(gateway: Gateway) -> None:
    """Those that no client has asked for yet."""
    here, standing = gateway.as_peer(), gateway.roster.standing()
    for id in await asyncio.to_thread(recovery.own_epochs):
        await gateway.adopt(id)  # One whose claim was stored as the connection broke.
    if not here.is_open:
        return
    # Half, which leaves the other gateways their share.
    room = min(MOST_ADOPTED, max(0, here.capacity - here.load + 1) // 2)
    for id in await asyncio.to_thread(recovery.orphans, standing, room):
        with contextlib.suppress(HubError):
            await gateway.adopt(id)
    for record in await asyncio.to_thread(recovery.unexamined_orphans, standing, room):
        await gateway.playables.get(record.release_id)  # First, as it may have to wait for S3.
        if await asyncio.to_thread(recovery.claim_unexamined, record):
            await gateway.examine(record)


def _is_idle(episode: LiveEpisode) -> bool:
    unused = time.monotonic() - episode.used_at
    is_busy = episode.lock.locked() or episode.model_calls
    return unused > episode.record.idle_timeout and not is_busy


async def _expire(episode: LiveEpisode) -> None:
    with contextlib.suppress(HubError):  # It has moved, or its failure is stored in its place.
        if episode.awaits_client:
            await episode.dismiss(DESERTED)
        else:
            await episode.close(LEFT_ITS_GROUP if episode.record.group else None)
