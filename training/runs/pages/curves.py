"""A run's figures over its steps, each with its definition."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from django.urls import reverse

from charts import trends
from charts.measures import Measure, Sums
from charts.spans import MOST_COLUMNS, Span
from charts.trends import Trend
from training.runs.documents import HeldOutScore
from training.runs.models import Run


def _mean_of(name: str, label: str, meaning: str, *, is_share: bool = False) -> Measure:
    """Over the steps that have it."""
    return Measure(label, meaning, name, f"steps with {name}", is_share)


OF_STEPS = (
    _mean_of("reward", "Reward", "The mean of the scored episodes, on the tasks that were chosen."),
    _mean_of(
        "success",
        "Success",
        "The share of scored episodes that solved their task, where that is known.",
        is_share=True,
    ),
    _mean_of(
        "flat_share",
        "Flat groups",
        "The share of groups whose rewards are all equal, and so teach nothing.",
        is_share=True,
    ),
    _mean_of(
        "entropy",
        "Entropy",
        "The mean of -log p over sampled tokens, in nats. Near 0, the model has stopped exploring.",
    ),
    _mean_of("length", "Length", "The mean number of tokens that the model wrote in an episode."),
    _mean_of(
        "fault_rate",
        "Fault rate",
        "The share of episodes that failed. They have no reward, and never count as zero.",
        is_share=True,
    ),
    _mean_of(
        "logprob_gap",
        "Log-probability gap",
        "The mean distance between the sampler's and the trainer's, for each trained token.",
    ),
    _mean_of("gradient_norm", "Gradient norm", "Before it is clipped to 1."),
)
HELD_OUT = _mean_of(
    "score", "Held-out score", "The mean reward on tasks that are never trained on."
)


def of_steps(run: Run, span: Span) -> list[Trend]:
    columns: list[defaultdict[str, float]] = [defaultdict(float) for _ in span.columns]
    for step, metrics in run.updates.filter(step__range=span).values_list("step", "metrics"):
        for measure in OF_STEPS:
            if (value := metrics.get(measure.above)) is not None:
                columns[span.column_of(step)][measure.above] += value
                columns[span.column_of(step)][measure.below] += 1
    return [_latest_ahead(measure, span, columns, run) for measure in OF_STEPS]


def of_held_out(run: Run, scores: Sequence[HeldOutScore]) -> Trend | None:
    """One that is incomplete leaves a gap. Of very many, only the latest are drawn."""
    ended = {Span(each.steps, each.steps): each for each in scores if each.status != "running"}
    values = [(steps, each.score) for steps, each in ended.items()][-MOST_COLUMNS:]
    if not values:
        return None
    return trends.over_steps(
        HELD_OUT, values, values[-1], lambda at: _evaluation_url(run, ended[at])
    )


def _latest_ahead(measure: Measure, span: Span, columns: Sequence[Sums], run: Run) -> Trend:
    values = list(zip(span.columns, map(measure.of, columns), strict=True))
    return trends.over_steps(measure, values, values[-1], partial(_steps_url, run))


def _steps_url(run: Run, steps: Span) -> str:
    """Several steps open as a curve of their own."""
    if steps.size == 1:
        return reverse("training-step", args=[run.id, steps.first])
    return f"{run.get_absolute_url()}?{steps.query}"


def _evaluation_url(run: Run, score: HeldOutScore) -> str:
    if len(score.evaluations) == 1:
        return reverse("evaluation", args=[score.evaluations[0].id])
    return f"#after-{score.steps}"
