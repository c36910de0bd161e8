"""Reward functions for TRL's `GRPOTrainer`, when `OpenRewardSpec` plays on a hub.

TRL's own takes the last reward that a tool gave, so an episode that fails later keeps it.
"""

import functools
import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rollyard._client.background import wait
from rollyard._client.clients import RETRY_SECONDS
from rollyard._client.connection import Connection
from rollyard._client.groups import SECONDS_BETWEEN_READS
from rollyard._client.standing import FAILED, GRADING
from rollyard._credentials import Credentials
from rollyard._quarantine import FLAGS, in_words

__all__ = ["episode_reward", "unless_failed"]

logger = logging.getLogger("rollyard")

RewardFunction = Callable[..., Sequence[float | None]]


class _Outcome(NamedTuple):
    reward: float | None
    left_out: str | None = None


def episode_reward(
    environments: Sequence[Any], *, include_flagged: bool = False, **_: Any
) -> list[float | None]:
    """Each rollout's reward as the hub stored it, or `None`, which TRL gives no advantage."""
    outcomes = [_outcome(environment, include_flagged) for environment in environments]
    if left_out := Counter(outcome.left_out for outcome in outcomes if outcome.left_out):
        logger.warning("Left out of %d rollouts: %s.", len(outcomes), in_words(left_out))
    return [outcome.reward for outcome in outcomes]


def unless_failed(function: RewardFunction, *, include_flagged: bool = False) -> RewardFunction:
    """Wrap every other reward function. TRL counts a `None` beside a number as zero."""

    @functools.wraps(function)
    def guarded(*, environments: Sequence[Any], **batch: Any) -> list[float | None]:
        measured = [_outcome(each, include_flagged).reward for each in environments]
        pairs = zip(measured, function(environments=environments, **batch), strict=True)
        return [None if own is None else reward for own, reward in pairs]

    return guarded


def _outcome(environment: Any, include_flagged: bool) -> _Outcome:
    # The adapter has no public way to its session, or to the hub that it plays on.
    session, openreward = environment._session, environment._client
    if session is None:  # Its reset raised, and the caller went on.
        return _Outcome(None, FAILED)
    credentials = Credentials(openreward.session_base_url.rstrip("/"), openreward.api_key)
    connection, path = Connection(credentials, RETRY_SECONDS), f"episodes/{session.sid}"
    wait(connection.post(f"{path}/close"))
    while (episode := wait(connection.get(path)))["status"] == GRADING:
        time.sleep(SECONDS_BETWEEN_READS)
    if episode.get("quarantine") in FLAGS and not include_flagged:
        return _Outcome(None, episode["quarantine"])
    # The adapter hides a call that never arrived, and the hub takes that for a player who left.
    lost_a_call = episode["status"] == "abandoned" and episode["steps"] < len(environment.rewards)
    if lost_a_call or episode["status"] == FAILED:
        return _Outcome(None, FAILED)
    return _Outcome(episode["reward"])
