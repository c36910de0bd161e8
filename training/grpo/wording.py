"""The trainer's lines in its job's log."""

from collections.abc import Mapping

from training.grpo.hub import Evaluation
from training.grpo.playing import Played
from training.reports import StepMetrics

LONGEST_EXAMPLE = 400

_REASONS = {
    "failed": "failed",
    "flagged": "flagged",
    "flagged_task": "on a flagged task",
    "held_out": "held out",
    "no_reward": "given no reward",
    "no_tokens": "without a turn of the model's",
    "other_weights": "sampled by other weights",
    "images": "with images",
}


def step(number: int, metrics: StepMetrics, played: list[Played]) -> str:
    reward = "no reward" if metrics.reward is None else f"reward {metrics.reward:.3g}"
    seconds = metrics.playing_seconds + metrics.updating_seconds
    line = f"Step {number}: {reward}, {metrics.trained_tokens:,} tokens, {seconds:.1f} s."
    if metrics.flat_share == 1:
        line += " Every group was flat."
    if metrics.left_out:
        line += f" Left out: {left_out(metrics.left_out, played)}"
    return line


def evaluation(found: Evaluation) -> str:
    score = "no score" if found.score is None else f"{found.score:.3g}"
    return f"Held out, after {steps(found.steps)}: {score} ({found.status})."


def steps(count: int) -> str:
    return f"{count:,} step{'s' * (count != 1)}"


def left_out(counts: Mapping[str, int], played: list[Played]) -> str:
    reasons = ", ".join(f"{count:,} {_REASONS.get(why, why)}" for why, count in counts.items())
    return f"{reasons}. {_example(played)}".strip()


def _example(played: list[Played]) -> str:
    """An error of this side's comes first, since an episode's fault holds only its gist."""
    errors = [error for each in played for error in each.errors]
    faults = [one.fault.detail for each in played for one in each.group.episodes if one.fault]
    return next((f"For example: {text[:LONGEST_EXAMPLE]}" for text in errors + faults), "")
