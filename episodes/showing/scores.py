"""An episode's scores, as one reader may see them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from accounts.models import Actor
from environments.models import Release
from episodes.models import AWAITED, GRADED, Episode, RescoredEpisode, Rescoring, Score
from episodes.verifiers import kinship
from episodes.verifiers.base import Component


class Sight(IntEnum):
    """How much of what could give answers away a reader is shown."""

    CLOSED = 0
    OPEN = 1  # They may read the release's files.
    WRITER = 2

    @classmethod
    def of(cls, actor: Actor, release: Release) -> "Sight":
        if release.environment.is_writable_by(actor):
            return cls.WRITER
        return cls.OPEN if release.is_open_to(actor) else cls.CLOSED


class ShownScore(Struct, omit_defaults=True):
    verifier: str
    verifier_version: str
    reward: float
    success: bool | None
    components: list[Component] | None
    # Only one that was added later has this. It is no part of the episode's reward.
    rescored_at: datetime | None = None
    # Its reasoning is left out, since that can quote an answer or a rubric.
    redacted: bool = False


class Verdict(NamedTuple):
    score: ShownScore
    verifier: str  # The name of the component that holds it.
    part: Component


def shown(episode: Episode, sight: Sight) -> list[ShownScore]:
    """Oldest first. They may have been prefetched."""
    stored = episode.scores.all() if episode.status in GRADED else ()
    return [_shown(episode, score, sight) for score in sorted(stored, key=lambda each: each.id)]


def warnings(episode: Episode) -> list[str]:
    """Reasons to trust its scores less."""
    scored = Rescoring.objects.filter(entries__episode=episode, entries__score__isnull=False)
    plans = [None, *(each.plan for each in scored.only("plan_data") if each.plan.judges)]
    found = (kinship.of_episode(episode, plan) for plan in plans)
    return [text for text in dict.fromkeys(found) if text]


def failures(episode: Episode, sight: Sight) -> list[RescoredEpisode]:
    """The last try of each verifier that has yet to rescore it. A fault may quote an answer."""
    if sight < Sight.WRITER:
        return []
    tried = episode.rescorings.exclude(AWAITED).select_related("rescoring").order_by("id")
    last = {(each.rescoring.verifier, each.rescoring.verifier_version): each for each in tried}
    return [each for each in last.values() if each.fault]


def by_last_step(scores: Iterable[ShownScore]) -> dict[int, list[Verdict]]:
    """The components that are about a stretch of steps."""
    found: dict[int, list[Verdict]] = {}
    for score in scores:
        for whole in walk(score.components or ()):
            for part in whole.parts:
                if part.steps:
                    found.setdefault(part.steps[1], []).append(Verdict(score, whole.name, part))
    return found


def walk(components: Iterable[Component]) -> Iterator[Component]:
    for component in components:
        yield component
        yield from walk(component.parts)


def _shown(episode: Episode, score: Score, sight: Sight) -> ShownScore:
    """A rescoring's verifier is in no release, so even an open one keeps its wording private."""
    rescored_at = None if score.verifier_version == episode.release.version else score.created_at
    components = msgspec.convert(score.components, list[Component] | None)
    may_read = sight >= (Sight.WRITER if rescored_at else Sight.OPEN)
    if redacted := not may_read and any(part.reasoning for part in walk(components or ())):
        components = list(map(_without_reasoning, components or ()))
    verdict = score.reward, score.success, components
    return ShownScore(score.verifier, score.verifier_version, *verdict, rescored_at, redacted)


def _without_reasoning(component: Component) -> Component:
    return replace(component, reasoning="", parts=list(map(_without_reasoning, component.parts)))
