"""Give an episode whose sandbox was lost a new one in the same state, or say why it cannot."""

import asyncio
import logging

from msgspec import structs

from environments import secrets
from environments.models import Release
from episodes import outages, shells
from episodes.models import Episode, Opening
from episodes.playthrough import Playthrough
from episodes.replaying import replays
from episodes.replaying.replays import Script
from episodes.runners import Faulted, Loss
from episodes.secrecy import Secrecy
from episodes.shapes import Fault
from episodes.starting import setups
from episodes.starting.setups import NotReplayable, Setup
from episodes.storing import transfers
from rollyard import HubError
from sandboxes import backends

logger = logging.getLogger(__name__)

ATTEMPTS = 3
# More, since a long replay gives a loss more time, and its actions have all run without one.
MOST_REPLAYS = 10

# A lost template takes all of its episodes with it.
_turns = asyncio.Semaphore(64)


def objection(release: Release) -> str | None:
    """Why the hub must not run this release's actions again unasked."""
    if not backends.current().isolates:
        return "Without isolation, its actions may have had outside effects."
    if not release.manifest.state.rebuild:
        return "Its manifest sets `rebuild = false`."
    return None


async def rebuild(episode: Playthrough, loss: Fault) -> None:
    """Raises `Faulted`, with the loss and the reason that it stands."""
    await episode.end_process()
    try:
        if reason := objection(episode.playable.release):
            raise NotReplayable(reason)
        if episode.shells.were_used:  # The replay would find the same, after running them all.
            raise _unseeded(shells.UNSEEDED)
        async with _turns:
            script, setup = await recall(episode, episode.record.step_count)
            await transfers.outlast(script.require_verbatim)
            await transfers.outlast(lambda: _persist(episode, script, setup))
    except Exception as error:  # Any that got out would leave it to be graded with no process.
        detail = f"{loss.detail} It could not be rebuilt. {_reason(error)}"
        raise Faulted(structs.replace(loss, detail=detail)) from None
    episode.record.rebuilds += 1


async def recall(episode: Playthrough, length: int) -> tuple[Script, Setup]:
    opening, secrecy = await outages.outlast(_stored, episode.record, episode.secrecy)
    setup = setups.recall(episode.record, opening, episode.playable, secrecy)
    return Script(episode.record, opening, length, to_the_end=opening.failed_to_settle), setup


def _unseeded(what: str) -> NotReplayable:
    return NotReplayable(f"It uses {what}, which its seed does not decide.")


def _reason(error: Exception) -> str:
    if isinstance(error, Faulted):
        return error.fault.detail
    if isinstance(error, HubError):
        return error.detail
    logger.error("An episode could not be rebuilt", exc_info=error)
    return "The hub failed. Its operator's log has the cause."


def _stored(record: Episode, known: Secrecy) -> tuple[Opening, Secrecy]:
    """A new gateway knows no secret of an episode whose process it never reached."""
    ciphertexts = record.release.environment.secrets.values_list("name", "ciphertext")
    secrecy = Secrecy(known.environment or secrets.decrypted(dict(ciphertexts)), known.player)
    return Opening.objects.get(episode_id=record.id), secrecy


async def _persist(episode: Playthrough, script: Script, setup: Setup) -> None:
    for attempt in range(1, MOST_REPLAYS + 1):
        try:
            await _attempt(episode, script, setup)
            return
        except Faulted as faulted:
            if attempt == MOST_REPLAYS or not isinstance(faulted.fault, Loss):
                raise


async def _attempt(episode: Playthrough, script: Script, setup: Setup) -> None:
    again = script.playthrough(episode.playable, episode.name)
    try:
        verdict = await replays.check(again, setup, script)
        if verdict.difference:
            raise NotReplayable(f"In the replay, {verdict.difference}.")
        if verdict.unseeded:
            raise _unseeded(verdict.unseeded)
        await again.ask({"op": "adopt"})
    except Exception:
        await again.end_process()
        raise
    episode.fork, episode.secrecy = again.fork, again.secrecy
