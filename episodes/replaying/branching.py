"""Start a live episode from the first steps of another."""

from episodes.live import LiveEpisode
from episodes.replaying import replays
from episodes.replaying.replays import Script
from episodes.runners import Faulted
from episodes.starting.setups import Setup
from episodes.storing import rows
from rollyard import HubError


async def branch(episode: LiveEpisode, setup: Setup, parent: Script) -> list[rows.Row]:
    """Play the steps to keep, and return what to store. Nothing is, if they go differently."""
    await parent.require_verbatim()
    try:
        verdict = await replays.check(episode, setup, parent)
        if verdict.difference:
            detail = f"The episode does not replay exactly: {verdict.difference}."
            cause = f"It uses {verdict.unseeded}. " if verdict.unseeded else ""
            raise HubError(409, "diverged", detail, f"{cause}Replay it to see both values.")
        if not episode.prompts:
            await episode.fetch_prompt("messages")
        await episode.ask({"op": "adopt"})
    except Faulted as faulted:
        raise replays.interrupted(episode.fit_to_show(faulted.fault)) from None
    record, mask = episode.record, episode.secrecy.from_storage
    if verdict.unseeded:  # What the agent has not seen yet may differ from the parent's.
        record.config["unseeded"] = verdict.unseeded
    kept = [rows.step(record, s.transition, "", s.seconds, mask) async for s in parent.steps()]
    return episode.first_rows() + kept
