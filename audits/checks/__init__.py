"""Each check, with the methods by which it looks. They run in this order."""

from audits.checks import ranges
from audits.checks.base import Method

CHECKS: dict[str, list[Method]] = {
    # Last, since it reads every episode that the others played.
    "reward-range": [ranges.every_reward],
}
