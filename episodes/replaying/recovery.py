"""What becomes of running episodes when their gateway, or the whole hub, has stopped."""

from datetime import datetime
from typing import cast
from uuid import UUID

import msgspec
from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from environments.variants import Tools
from episodes import errands, outages, runners
from episodes.budgets import Budget
from episodes.live import LiveEpisode
from episodes.models import Episode, Status
from episodes.models.episodes import UNEXAMINED
from episodes.playthrough import PromptForm
from episodes.rewards.grading import Tally
from episodes.runners import Faulted, Loss, Reply, Unstored
from episodes.shapes import Fault, Message
from nodes.models import Gateway, Seat
from rollyard import HubError

LOST = Loss("sandbox", "crash", "Its sandbox was lost while its gateway was away.")
STUCK = Loss("sandbox", "crash", "Its process did not answer once the hub was back.")
BOTCHED = Fault("hub", "exception", "The hub failed to take it over. Its log has the cause.")


def claim_own() -> list[Episode]:
    """Raise the epoch of this gateway's episodes, so that nothing of its last life can write."""
    running = _own().filter(status=Status.RUNNING)
    running.update(gateway=settings.GATEWAY_NAME, epoch=F("epoch") + 1)
    return list(running.select_related("opening", "world"))


def own_epochs() -> dict[UUID, int]:
    return dict(_own().filter(status=Status.RUNNING).values_list("id", "epoch"))


def own_unexamined() -> list[Episode]:
    return list(_own().filter(UNEXAMINED).select_related("opening"))


def orphans(standing: QuerySet[Gateway], most: int) -> list[UUID]:
    running = _orphaned(standing).filter(status=Status.RUNNING)
    return list(running.values_list("id", flat=True)[:most])


def claim(id: UUID, standing: QuerySet[Gateway]) -> Episode | None:
    """Take a running episode from a gateway that has gone. Of several that try, one gets it."""
    wanted = Q(id=id, status=Status.RUNNING)
    free = (_orphaned(standing) | _own()).filter(wanted)
    if not free.update(gateway=settings.GATEWAY_NAME, epoch=F("epoch") + 1):
        return None
    Seat.objects.filter(id=id).update(gateway=settings.GATEWAY_NAME)
    return _own().filter(wanted).select_related("opening", "world").first()


def unexamined_orphans(standing: QuerySet[Gateway], most: int) -> list[Episode]:
    return list(_orphaned(standing).filter(UNEXAMINED).select_related("opening")[:most])


def claim_unexamined(record: Episode) -> bool:
    still = Episode.objects.filter(UNEXAMINED, id=record.id, gateway=record.gateway)
    return bool(still.update(gateway=settings.GATEWAY_NAME))


def _own() -> QuerySet[Episode]:
    """A hub's only gateway has them all, under whatever name they were started."""
    if settings.HAS_PEERS:
        return Episode.objects.filter(gateway=settings.GATEWAY_NAME)
    return Episode.objects.all()


def _orphaned(standing: QuerySet[Gateway]) -> QuerySet[Episode]:
    held = Q(gateway__in=standing.values("name")) | Q(gateway=settings.GATEWAY_NAME)
    return Episode.objects.exclude(held)


async def resume(episode: LiveEpisode) -> None:
    """Pick up from the stored steps, and store one that ran as the last gateway died."""
    last_used = await outages.outlast(_read_trajectory, episode)
    try:
        reply = await _take_over(episode)
    except Faulted as faulted:
        unused = (timezone.now() - last_used).total_seconds()
        is_wanted = unused < episode.record.idle_timeout
        await (episode.recover if is_wanted else episode.fail)(faulted.fault)
    except HubError as refusal:
        await episode.fail(Fault("hub", "exception", refusal.detail))
    else:
        if step := reply.unstored:
            outcome = episode.secrecy.from_player.struct(_outcome(step))
            episode.models.made = step.model_calls
            if isinstance(outcome, Reply):
                outcome = await episode.save_if_last(step.action, outcome)
            await episode.settle(step.action, outcome, step.resume_token, seconds=0)


async def _take_over(episode: LiveEpisode) -> Reply:
    if episode.fork is None:
        raise Faulted(LOST)
    record = episode.record
    request = {"op": "take_over", "epoch": record.epoch, "seq": record.step_count}
    # It answers only once the step that it may be in is over.
    seconds = record.config["step_timeout"] + episode.fork.busy_for()
    try:
        reply = await errands.attend(episode.fork, request, seconds, episode.run_errand)
    except Faulted as faulted:
        # The step is not known, so it cannot be blamed. Its retry shows whether it hangs.
        raise Faulted(STUCK if faulted.fault.kind == "timeout" else faulted.fault) from None
    episode.secrecy = reply.secrecy or episode.secrecy
    if reply.on_trial:  # The last gateway was still rebuilding it.
        raise Faulted(LOST)
    return reply


def _read_trajectory(episode: LiveEpisode) -> datetime:
    opening, last_used = episode.opening, episode.record.created_at
    episode.tally = Tally(episode.tally.verifier)
    episode.budget = Budget.of(episode.record.config)
    if opening.messages is not None:
        form = cast(PromptForm, opening.prompt_form)
        episode.prompts[form] = msgspec.convert(opening.messages, list[Message])
    episode.tools = msgspec.convert(opening.tools, Tools | None) or episode.tools
    for step in episode.record.steps.order_by("seq").iterator():
        done = step.transition
        episode.tally.add(done.messages)
        if episode.budget:
            episode.budget.add(done.action, done.messages)
        episode.tools = done.tools or episode.tools
        episode.record.step_count, last_used = done.seq + 1, step.created_at
    return last_used


def _outcome(step: Unstored) -> Reply | Fault:
    try:
        return runners.read(step.reply, "bad_transition")
    except Faulted as faulted:
        return faulted.fault
