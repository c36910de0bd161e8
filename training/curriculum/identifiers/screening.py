"""The job that puts a curriculum's waiting groups through the filter."""

import asyncio
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction
from django.db.models import F

from audits.findings import Place
from environments import lookup
from environments.models import Release
from episodes.models import Episode
from episodes.runners import Faulted
from jobs import loops
from jobs.leases import Lease
from jobs.models import storable
from rollyard import HubError
from training.curriculum import blocking, labs
from training.curriculum.identifiers import moves, replaying
from training.curriculum.identifiers.replaying import Abstain, Inquiry
from training.curriculum.identifiers.suspects import Move
from training.curriculum.models import Screening

Outcome = Screening.Outcome

# Then other jobs get a turn, and a sweep starts the next.
GROUPS_A_JOB = 256
MOST_ATTEMPTS = 3
MOST_STEPS = 1000
SECONDS_A_GROUP = 300
# A reward that is no further above its group's mean has no advantage.
LEAST_ADVANTAGE = 1e-12


class Finding(NamedTuple):
    outcome: Outcome
    note: str = ""
    episode: Episode | None = None


def run(lease: Lease) -> None:
    own = {"curriculum__screening_job": lease.job, "curriculum__deleted_at": None}
    waiting = Screening.objects.filter(outcome=Outcome.WAITING, **own).order_by("id")
    for screening in waiting[:GROUPS_A_JOB]:
        Screening.objects.filter(id=screening.id).update(attempts=F("attempts") + 1)
        lease.check()
        try:
            _keep(screening, _screen(screening))
        except (Faulted, HubError) as error:  # No fault of the release's, so it waits on.
            lease.log(f"The group {screening.group} could not be replayed: {error}")


def _screen(screening: Screening) -> Finding:
    if screening.attempts >= MOST_ATTEMPTS:
        return Finding(Outcome.ABSTAINED, f"The hub failed {MOST_ATTEMPTS} times to replay it.")
    if screening.curriculum.blocks.filter(task=screening.task).exists():
        return Finding(Outcome.ABSTAINED, "Another group had blocked its task.")
    doubts: list[str] = []
    if not (episodes := dict(_with_ids(_above_the_mean(screening), doubts))):
        return _without_proof(doubts, [])
    release = next(iter(episodes)).release
    if reason := replaying.objection(release):
        return Finding(Outcome.ABSTAINED, reason)
    try:
        return loops.run(_inquire(release, episodes, doubts))
    except TimeoutError:
        return Finding(Outcome.ABSTAINED, f"Its replays took over {SECONDS_A_GROUP} seconds.")


def _above_the_mean(screening: Screening) -> list[Episode]:
    members = Episode.objects.filter(group=screening.group).outside_quarantine().order_by("id")
    rewards = {each: each.reward for each in members if each.reward is not None}
    mean = statistics.mean(rewards.values() or [0])
    return [each for each, reward in rewards.items() if reward - mean > LEAST_ADVANTAGE]


def _with_ids(episodes: list[Episode], doubts: list[str]) -> Iterator[tuple[Episode, list[Move]]]:
    """Both kinds of suspect pass an id, so the others need no sandbox."""
    for episode in episodes:
        if episode.expired_at or episode.step_count > MOST_STEPS:
            doubts.append(f"A trajectory has expired, or has over {MOST_STEPS:,} steps.")
            continue
        steps = episode.steps.order_by("seq").iterator(chunk_size=20)
        played = [move for step in steps for move in moves.of(step.transition)]
        if any(move.ids for move in played):
            yield episode, played


async def _inquire(
    release: Release, episodes: dict[Episode, list[Move]], doubts: list[str]
) -> Finding:
    first = next(iter(episodes))
    variant = lookup.find_variant(release, first.variant)
    async with asyncio.timeout(SECONDS_A_GROUP), labs.opened(release, variant) as lab:
        inquiry = Inquiry(lab, Place(first.split, first.index or 0))
        for episode, played in episodes.items():
            try:
                if proof := await inquiry.examine(episode, played):
                    return Finding(Outcome.BLOCKED, str(proof), episode)
            except Abstain as abstention:
                doubts.append(str(abstention))
    return _without_proof(doubts, inquiry.faults)


def _without_proof(doubts: list[str], faults: list[str]) -> Finding:
    note = " ".join(list(dict.fromkeys(doubts + faults))[:5])
    return Finding(Outcome.ABSTAINED if doubts else Outcome.PASSED, note)


@transaction.atomic
def _keep(screening: Screening, finding: Finding) -> None:
    if finding.episode:
        blocking.block(screening.curriculum, screening.task, finding.note, finding.episode)
    own = Screening.objects.filter(id=screening.id)
    own.update(outcome=finding.outcome, note=storable(finding.note))
