"""The warnings that a release's live episodes give cause for. None of them pauses anything."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from environments.manifest import Verifier
from environments.models import Release
from environments.verifiers import OWN
from episodes.health import hacking, sightings
from episodes.health.hacking import Result
from episodes.health.rule import Assessment
from episodes.health.sightings import Sighting
from episodes.models import SpotCheck, Step
from episodes.shapes import Message

# A slow drift shows only against episodes from further back: this many, behind this many.
LONG_AGO = 500, 20_000
LAST_STEPS_READ = 5

Policy = tuple[int, str]


class Sign(Struct):
    kind: Literal["reward-without-success", "tied-at-the-top", "reward-differs", "one-caller"]
    detail: str


def of(release: Release, newest: list[Sighting], assessment: Assessment) -> list[Sign]:
    found = {sign.kind: sign for sign in _of_hacking(release, newest)}
    return [*found.values(), *_of_replays(release), *_of_disputes(assessment)]


def has_success_signal(release: Release, newest: list[Sighting]) -> bool:
    """Success that only says whether the reward reached some mark can never disagree with it."""
    judged = [each for each in newest if _is_judged(each)]
    verifier = release.manifest.verifier
    if judged and not _may_derive_success(verifier):
        return True
    if hacking.is_independent(list(map(_result, judged)), verifier.range):
        return True
    return any(map(_reports_success, judged[:LAST_STEPS_READ]))


def _of_hacking(release: Release, newest: list[Sighting]) -> Iterator[Sign]:
    policies = _by_policy(newest)
    if not any(len(results) >= 2 * hacking.FEWEST for results in policies.values()):
        return
    if not has_success_signal(release, newest):
        return
    declared = release.manifest.verifier.range
    long_ago = _by_policy(sightings.newest(release, *LONG_AGO))
    for policy, results in policies.items():
        if drift := hacking.drift(results, declared, long_ago.get(policy, ())):
            reward = "from {:.3g} to {:.3g}".format(*drift.reward)
            success = "from {:.0%} to {:.0%}".format(*drift.success)
            detail = f"One player's mean reward rose {reward}, while its success went {success}."
            yield Sign("reward-without-success", f"{detail} The reward may be open to a hack.")
        if tie := hacking.tie(results, declared, release.task_count):
            yield Sign("tied-at-the-top", _told(tie))


def _told(tie: hacking.Tie) -> str:
    tied = f"{tie.episodes:,} of one player's latest episodes are tied at the top, {tie.reward:.3g}"
    why = "The reward may be open to a hack."
    if tie.success >= hacking.MASTERED:
        why = "The tasks may be too easy, or their check open to a hack."
    return f"{tied}, and {tie.success:.0%} of them succeeded. {why}"


def _of_replays(release: Release) -> Iterator[Sign]:
    checks = SpotCheck.objects.filter(release=release)
    if differing := checks.filter(repeats=False).count():
        replayed = checks.exclude(repeats=None).count()
        detail = f"The reward did not repeat in {differing:,} of {replayed:,} replayed episodes"
        yield Sign("reward-differs", f"{detail}, though task, seed and actions were the same.")


def _of_disputes(assessment: Assessment) -> Iterator[Sign]:
    if assessment.is_disputed and not assessment.is_over:
        detail = "One player meets many faults that no other confirms, so they are set aside."
        yield Sign("one-caller", f"{detail} Read them: they may still be the environment's.")


def _by_policy(newest: list[Sighting]) -> dict[Policy, list[Result]]:
    """Oldest first. Two models that take turns would otherwise look like one that changes."""
    policies = defaultdict(list)
    for each in filter(_is_judged, reversed(newest)):
        policies[each.player_id, each.model].append(_result(each))
    return policies


def _is_judged(episode: Sighting) -> bool:
    return not episode.custom and episode.reward is not None and episode.success is not None


def _result(episode: Sighting) -> Result:
    return Result(episode.task, episode.reward or 0, bool(episode.success))


def _may_derive_success(verifier: Verifier) -> bool:
    """Only an environment and a program can say so themselves."""
    parts = verifier.plan.walk() if verifier.plan else ()
    is_reported = all(each.kind in (OWN, "program") and each.success_at is None for each in parts)
    return bool(verifier.range or verifier.own_range) or not is_reported


def _reports_success(episode: Sighting) -> bool:
    last = Step.objects.filter(episode=episode.id, seq=episode.step_count - 1)
    messages = msgspec.convert(last.values_list("messages", flat=True).first() or [], list[Message])
    return any(isinstance((each.metadata or {}).get("success"), bool) for each in messages)
