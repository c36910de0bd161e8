"""How much of a task's reward an episode has earned."""

from audits.lab import solutions
from audits.lab.labs import Lab
from audits.lab.trials import Trial

MOST = 0.5  # An episode that earns more than this share has earned most of the reward.
ALL = 0.99


async def share(lab: Lab, trial: Trial) -> float:
    """0 for nothing, or for a fault, and 1 for as much as solving earns."""
    if trial.reward is None:
        return 0
    low, high = lab.manifest.verifier.range or (0, None)
    if solution := await solutions.of(lab, trial.place):
        high = solution.trial.reward
    elif high is None and all(abs(each.reward or 0) <= 1 for each in lab.trials):
        high = 1
    if high is None:
        return float(bool(trial.record.success))
    floor = max(low, 0)
    if high <= floor:  # Every step costs, and the best that can happen is to lose little.
        return float(trial.reward >= high)
    return max(0, (trial.reward - floor) / (high - floor))
