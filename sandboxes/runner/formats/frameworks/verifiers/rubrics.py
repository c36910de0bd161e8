"""Keep a v0 rubric from turning a failure into a reward, or from needing a group or a process."""

import concurrent.futures
import contextlib
import functools
import importlib
import inspect
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from ....faults import Mistake
from .. import plays, rerouting
from ..base import Unfit
from . import deadlines

# Through which a rubric calls a reward function, and makes 0 of whatever that raises.
_CALLERS = ("call_reward_func", "_call_individual_reward_func")
_FOR_GROUPS = ("score_group", "score_rollouts")

failures: list[Mistake] = []


class _InPlace(concurrent.futures.Executor):
    """For the pool of `MathRubric`, which forks could not share. An episode scores only once."""

    def __init__(self, max_workers: int) -> None:
        self._max_workers = max_workers  # Verifiers reads it.

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        with _recorded():
            future.set_result(function(*args, **kwargs))
        return future


def install(vf: Any) -> None:
    for name in _CALLERS:
        if caller := getattr(vf.Rubric, name, None):
            setattr(vf.Rubric, name, _guarding(caller))
    with contextlib.suppress(ImportError):
        module: Any = importlib.import_module("verifiers.rubrics.math_rubric")
        module.ProcessPoolExecutor = _InPlace


def scores_alone(rubric: Any) -> bool:
    """Whether its author wrote `score_rollout`, which scoring a group of one would pass over."""
    return any(_overrides(each, "score_rollout") for each in _within(rubric))


def refuse_groups(rubric: Any) -> None:
    for each in _within(rubric):
        if name := _group_scorer(each):
            raise Unfit(
                f"{name} scores a group of rollouts together, and the hub scores each alone."
            )


def _group_scorer(rubric: Any) -> str | None:
    if hasattr(rubric, "_is_group_func"):
        for function, weight in zip(rubric.funcs, rubric.weights, strict=False):
            if weight and rubric._is_group_func(function):
                return str(function.__name__)
    if not _overrides(rubric, "score_rollout"):
        for name in _FOR_GROUPS:
            if _overrides(rubric, name):
                return f"{type(rubric).__name__}.{name}"
    return None


def _within(rubric: Any) -> Iterator[Any]:
    yield rubric
    for inner in getattr(rubric, "rubrics", ()):
        yield from _within(inner)


def _overrides(rubric: Any, name: str) -> bool:
    method = getattr(rubric, name, None)
    return bool(method) and not method.__module__.startswith("verifiers.")


def _guarding(caller: Callable[..., Any]) -> Callable[..., Any]:
    def call(rubric: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
        return caller(rubric, _guarded(func), *args, **kwargs)

    return call


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)  # The rubric reads the signature, for what to pass.
    async def guarded(**given: Any) -> float:
        with _recorded():
            began, score = time.monotonic(), function(**given)
            reward = plays.finite(float(await score if inspect.isawaitable(score) else score))
            if not reward and time.monotonic() - began > _patience(function):
                raise deadlines.missed()
            return reward

    return guarded


def _patience(function: Any) -> float:
    """`MathRubric` gives 0 to a right answer that took long to compare."""
    is_math = getattr(function, "__qualname__", "") == "MathRubric.correct_answer"
    return getattr(function.__self__, "timeout_seconds", math.inf) if is_math else math.inf


@contextlib.contextmanager
def _recorded() -> Iterator[None]:
    try:
        with rerouting.offline_grader(), plays.grading(), deadlines.kept():
            yield
    except Mistake as failure:
        failures.append(failure)
        raise
