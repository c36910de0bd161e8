"""What trials of several methods add up to. A trial, and not a training, is one observation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from evaluations import statistics
from workshop.shaping import variance


class Trial(NamedTuple):
    """One method from its first prompt to its final runs."""

    scores: list[float]
    # Without a function that works, it was trained on the unshaped reward.
    fell_back: bool = False
    calls: int = 0
    tokens: int = 0
    # Those of its probes and of one final run.
    episodes: int = 0


class Standing(Struct):
    method: str
    # A row for each trial, with a score for each final run.
    scores: list[list[float]]
    mean: float
    interval: tuple[float, float] | None
    # The first method less this one, paired by trial. Null for the first.
    lead: float | None
    p: float | None
    # Of the variance of one final run. Null for a method with only one function, or no variance.
    function_share: float | None
    seed_share: float | None
    fallbacks: int
    # What a trial spent, on average.
    calls: float
    tokens: float
    episodes: float


class Comparison(Struct):
    metric: str
    trials: int
    # The episodes that each method could train for.
    budget: int
    methods: list[Standing]


def compare(trials: Mapping[str, Sequence[Trial]], has_success: bool, budget: int) -> Comparison:
    """The first method is the one that the others are compared with."""
    first = next(iter(trials.values()))
    standings = [_standing(name, each, first, has_success) for name, each in trials.items()]
    return Comparison(
        "success_rate" if has_success else "mean_unshaped", len(first), budget, standings
    )


def _standing(
    method: str, trials: Sequence[Trial], first: Sequence[Trial], has_success: bool
) -> Standing:
    means, scores = _means(trials), [trial.scores for trial in trials]
    paired = statistics.paired(dict(enumerate(_means(first))), dict(enumerate(means)))
    split = variance.split(scores) if any(trial.calls for trial in trials) else None
    share = split.function_share if split else None
    return Standing(
        method=method,
        scores=scores,
        mean=statistics.mean(means),
        interval=statistics.interval(means, (0, 1)) if has_success else statistics.student(means),
        lead=None if trials is first else paired.difference,
        p=None if trials is first else paired.p,
        function_share=share,
        seed_share=None if share is None else 1 - share,
        fallbacks=sum(trial.fell_back for trial in trials),
        calls=statistics.mean([trial.calls for trial in trials]),
        tokens=statistics.mean([trial.tokens for trial in trials]),
        episodes=statistics.mean([trial.episodes for trial in trials]),
    )


def _means(trials: Sequence[Trial]) -> list[float]:
    return [statistics.mean(trial.scores) for trial in trials]
