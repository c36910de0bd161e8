"""When a run has gone on for too long with nothing to learn from."""

from collections import Counter

from training.grpo import wording
from training.grpo.playing import Played
from training.grpo.rows import Row
from training.plans import Plan
from training.reports import StepMetrics

# Steps in a row in which no episode could be used at all.
MOST_EMPTY_STEPS = 5
# Of a step's episodes.
MASTERED_SHARE = 0.5


class Stalls:
    def __init__(self, plan: Plan, *, is_resumed: bool = False) -> None:
        self._plan = plan
        self._has_learnt = is_resumed
        self._first_reward: float | None = None
        self._flat = self._empty = 0
        self._left_out = Counter[str]()

    def add(self, rows: list[Row], metrics: StepMetrics, played: list[Played]) -> str | None:
        """Why the run should end with this step, if it should."""
        teaches = any(row.advantage for row in rows)
        self._has_learnt |= teaches
        if self._first_reward is None:
            self._first_reward = metrics.reward
        self._flat = 0 if teaches or self._has_mastered(metrics) else self._flat + 1
        self._empty = 0 if rows else self._empty + 1
        self._left_out = Counter() if rows else self._left_out + Counter(metrics.left_out)
        if self._empty >= min(MOST_EMPTY_STEPS, self._plan.steps):
            detail = f"No episode of the last {wording.steps(self._empty)} could be trained on"
            return f"{detail}: {wording.left_out(self._left_out, played)}"
        if self._flat >= self._plan.patience:
            return (
                f"There was nothing to learn from in the last {wording.steps(self._flat)}: in each "
                "group, all rewards were equal. Choose tasks that the model solves only at times, "
                "or raise `group_size`, the harness's `max_tokens` or `patience`."
            )
        return None

    def _has_mastered(self, metrics: StepMetrics) -> bool:
        """Groups also go flat when training has worked, and a later phase may be harder."""
        if not self._has_learnt or metrics.reward is None or self._first_reward is None:
            return False
        if metrics.success is None:
            return metrics.reward >= self._first_reward
        return metrics.success >= MASTERED_SHARE
