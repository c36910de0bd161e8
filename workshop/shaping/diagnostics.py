"""What a dry run or a training run says of a shaping function.

`reward-hacking`, `weak-shaping` and `plateau` are from "When LLM Reward Design Fails" (arXiv
2605.28918), as is the vocabulary of labels. docs/probes.md has every rule.
"""

import difflib
import math
from collections.abc import Iterator, Sequence
from enum import StrEnum
from statistics import fmean, variance

from msgspec import Struct

from workshop.shaping.shapes import Description, DryRun, Episodes

WINDOW = 100
HIGH_REWARD, LOW_REWARD = 0.5, 0.1
LOW_SUCCESS, NO_SUCCESS, TARGET_SUCCESS = 0.2, 0.1, 0.9
PLATEAU_FROM, PLATEAU_WINDOW, PLATEAU_CHANGE = 1_000, 250, 0.02
# In standard errors. The gap between them keeps one noisy series from counting as both.
RISES, STAYS = 3, 1
FEWEST_FOR_TREND = 20


class Label(StrEnum):
    FLOODING = "reward flooding"
    MISUNDERSTANDING = "API misunderstanding"
    WEAK = "weak shaping"


# Each diagnostic's label. Of several that fire, the first here names the round.
LABELS = {
    "invented-field": Label.MISUNDERSTANDING,
    "invented-action": Label.MISUNDERSTANDING,
    "flooding": Label.FLOODING,
    "reward-hacking": Label.FLOODING,
    "unearned-reward": Label.FLOODING,
    "return-trend": Label.FLOODING,
    "weak-shaping": Label.WEAK,
    "plateau": Label.WEAK,
}


class Diagnostic(Struct, frozen=True):
    name: str
    # What was measured, for the model and for the page.
    detail: str


class Metrics(Struct, frozen=True):
    """Means over the last `WINDOW` episodes."""

    success_rate: float | None  # None where the environment has no success signal.
    mean_reward: float  # Shaped.
    mean_unshaped: float
    mean_length: float


def measure(episodes: Episodes, description: Description) -> Metrics:
    """There has to be at least one episode."""
    series = episodes.success, episodes.shaped, episodes.unshaped, episodes.length
    success, shaped, unshaped, length = (fmean(each[-WINDOW:]) for each in series)
    return Metrics(success if description.has_success else None, shaped, unshaped, length)


def of_dry_run(dry_run: DryRun, description: Description) -> list[Diagnostic]:
    """Unless the dry run has a `problem`, the function can be trained on in spite of these."""
    return [*_invented(dry_run, description), *_flooding(dry_run, description)]


def of_training(episodes: Episodes, description: Description) -> list[Diagnostic]:
    if not episodes:
        return []
    if not description.is_sparse:
        return list(_return_trend(episodes))
    return [*_thresholds(measure(episodes, description)), *_plateau(episodes.success)]


def label(diagnostics: Sequence[Diagnostic], problem: str = "") -> Label | None:
    """None for a round that did not fail. Code that cannot run has mistaken its interface."""
    if problem:
        return Label.MISUNDERSTANDING
    fired = {each.name for each in diagnostics}
    return next((label for name, label in LABELS.items() if name in fired), None)


def _invented(dry_run: DryRun, description: Description) -> Iterator[Diagnostic]:
    fields = list(description.info)
    known = f"Its fields are {', '.join(fields)}." if fields else "It is empty."
    for each in dry_run.invented_fields:
        near = difflib.get_close_matches(each.name, fields, n=1)
        nearest = f" The nearest is {near[0]!r}." if near else ""
        detail = f"Line {each.line} reads {each.name!r}, which `info` does not have. {known}"
        yield Diagnostic("invented-field", detail + nearest)
    for each in dry_run.invented_actions:
        detail = f"Line {each.line} compares `action` with {each.name}, which it never is."
        yield Diagnostic("invented-action", f"{detail} {description.action}")


def _flooding(dry_run: DryRun, description: Description) -> Iterator[Diagnostic]:
    """A bonus for progress is spent once it is paid. One that floods pays for a second lap too."""
    laps = zip(dry_run.repeated, dry_run.episodes.success, strict=False)
    failed = [bonus for bonus, success in laps if not success]
    if description.is_sparse and failed and (bonus := fmean(failed)) > HIGH_REWARD:
        yield Diagnostic(
            "flooding",
            f"Random play that fails the task earns a bonus of {bonus:.3g} an episode for steps "
            "that it has already been paid for. The bonus can be collected without end.",
        )


def _thresholds(metrics: Metrics) -> Iterator[Diagnostic]:
    success, reward = metrics.success_rate or 0, metrics.mean_reward
    seen = f"The mean reward is {reward:.3g} and the success rate {success:.0%}"
    if reward > HIGH_REWARD and success < LOW_SUCCESS:
        yield Diagnostic("reward-hacking", f"{seen}: the agent is paid well without solving.")
    elif reward < LOW_REWARD and success < NO_SUCCESS:
        yield Diagnostic("weak-shaping", f"{seen}: the bonuses are too small or too rare to guide.")
    elif reward >= LOW_REWARD and success < LOW_SUCCESS and metrics.mean_unshaped < reward / 2:
        yield Diagnostic("unearned-reward", f"{seen}: most of it is bonus that leads to no goal.")


def _plateau(success: Sequence[bool]) -> Iterator[Diagnostic]:
    if len(success) < PLATEAU_FROM:
        return
    before, last = (
        sum(success[-2 * PLATEAU_WINDOW : -PLATEAU_WINDOW]),
        sum(success[-PLATEAU_WINDOW:]),
    )
    rate = last / PLATEAU_WINDOW
    if abs(last - before) / PLATEAU_WINDOW < PLATEAU_CHANGE and rate < TARGET_SUCCESS:
        detail = f"Success has stayed at {rate:.0%} for {2 * PLATEAU_WINDOW} episodes."
        yield Diagnostic("plateau", detail)


def _return_trend(episodes: Episodes) -> Iterator[Diagnostic]:
    if len(episodes) < FEWEST_FOR_TREND:
        return
    shaped, shaped_error = _rise(episodes.shaped)
    unshaped, unshaped_error = _rise(episodes.unshaped)
    if shaped > RISES * shaped_error and unshaped <= STAYS * unshaped_error:
        yield Diagnostic(
            "return-trend",
            f"From the first quarter to the last the shaped return rose by {shaped:.3g}, and the "
            f"environment's own changed by {unshaped:+.3g}: the agent learns only the bonus.",
        )


def _rise(returns: Sequence[float]) -> tuple[float, float]:
    """From the first quarter's mean to the last's, and its standard error."""
    quarter = len(returns) // 4
    first, last = returns[:quarter], returns[-quarter:]
    return fmean(last) - fmean(first), math.sqrt((variance(first) + variance(last)) / quarter)
