"""`reward-range`: every reward that the audit has seen, against the declared range."""

import math
from collections.abc import AsyncIterator

from audits.checks.base import Found
from audits.lab import Lab, Trial, surveys
from audits.lab.labs import together


async def every_reward(lab: Lab) -> AsyncIterator[Found]:
    await together(surveys.of(lab, place) for place in lab.places[:3])
    trials = [trial for trial in lab.trials if "probe" not in trial.record.config]
    tried = len({trial.place for trial in trials})
    if broken := [trial for trial in trials if trial.fault and trial.fault.kind == "bad_reward"]:
        detail = "A reward is not a finite number, so the episode fails and teaches nothing."
        yield Found("blocking", detail, "Guard its divisions and parsing.", broken, tried)
    if not (limits := lab.manifest.verifier.range):
        return
    graded = (trial for trial in trials if not (trial.probe.ungraded and lab.playable.plan))
    outside = [trial for trial in graded if _excess(trial, *limits)]
    if outside := sorted(outside, key=lambda trial: -_excess(trial, *limits)):
        worst = outside[0]
        is_far = _excess(worst, *limits) > (limits[1] - limits[0]) / 20
        yield Found(
            "blocking" if is_far else "warning",
            f"An episode earns {_bounded(worst):g}, outside its range of {list(limits)}.",
            "Bound what the steps add up to, or correct `verifier.range` and `verifier.total`.",
            outside,
            tried,
        )


def _bounded(trial: Trial) -> float | None:
    """The range is not of a shaping function's bonuses."""
    own = trial.tally.unshaped
    return trial.reward if own is None or trial.reward is None or trial.verdict else own


def _excess(trial: Trial, low: float, high: float) -> float:
    if (reward := _bounded(trial)) is None:
        return 0
    nearest = min(max(reward, low), high)
    return 0 if math.isclose(reward, nearest, abs_tol=1e-6, rel_tol=1e-6) else abs(reward - nearest)
