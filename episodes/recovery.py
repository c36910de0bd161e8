"""What becomes of running episodes when their gateway, or the whole hub, has stopped."""

import asyncio
from typing import cast

import msgspec
from django.db.models import F
from django.utils import timezone

from environments.variants import Tools
from episodes import runners
from episodes.live import LiveEpisode, PromptForm
from episodes.models import Episode, Status, steps_stored
from episodes.runners import Faulted, Reply, Unstored
from episodes.shapes import Fault, Message
from rollyard import HubError


def claim(gateway: str) -> list[Episode]:
    """Raise the epoch of a gateway's episodes, so that nothing of its last life can write."""
    running = Episode.objects.filter(status=Status.RUNNING, gateway=gateway)
    running.update(epoch=F("epoch") + 1)
    return list(running.select_related("opening"))


async def resume(episode: LiveEpisode) -> None:
    """Pick up from the stored steps, and store one that ran as the last gateway died."""
    await asyncio.to_thread(_read_trajectory, episode)
    record = episode.record
    if episode.fork is None:
        await episode.fail(
            Fault("sandbox", "crash", "Its sandbox was lost while the hub was away.")
        )
        return
    request = {"op": "take_over", "epoch": record.epoch, "seq": record.step_count}
    try:
        reply = await runners.ask(episode.fork, request, record.config["step_timeout"])
    except Faulted as faulted:
        await episode.fail(faulted.fault)
    except HubError as refusal:
        await episode.fail(Fault("hub", "exception", refusal.detail))
    else:
        episode.secrecy = reply.secrecy or episode.secrecy
        if step := reply.unstored:
            outcome = episode.secrecy.from_player.struct(_outcome(step))
            await episode.settle(step.action, outcome, step.resume_token, seconds=0)


def fail_all(detail: str) -> None:
    """For a hub whose sandboxes are gone. No client left these episodes, so none is graded."""
    Episode.objects.filter(status=Status.RUNNING).update(
        status=Status.FAILED,
        epoch=F("epoch") + 1,
        fault_source="hub",
        fault_kind="crash",
        fault_detail=detail,
        step_count=steps_stored(),
        ended_at=timezone.now(),
    )


def _read_trajectory(episode: LiveEpisode) -> None:
    opening = episode.opening
    if opening.messages is not None:
        form = cast(PromptForm, opening.prompt_form)
        episode.prompts[form] = msgspec.convert(opening.messages, list[Message])
    episode.tools = msgspec.convert(opening.tools, Tools | None) or episode.tools
    for step in episode.record.steps.order_by("seq").iterator():
        done = step.transition
        episode.tally.add(done.messages)
        episode.tools = done.tools or episode.tools
        episode.record.step_count = done.seq + 1


def _outcome(step: Unstored) -> Reply | Fault:
    try:
        return runners.read(step.reply, "bad_transition")
    except Faulted as faulted:
        return faulted.fault
