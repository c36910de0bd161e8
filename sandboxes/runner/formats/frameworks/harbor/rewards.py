"""What the tests left behind, as a reward or else as a fault."""

import json
import math
import re

from ....faults import VerifierFault

FOLDER = "/logs/verifier"
AS_JSON, AS_TEXT = f"{FOLDER}/reward.json", f"{FOLDER}/reward.txt"
FULL = 1
USUAL_KEY = "reward"

Rewards = dict[str, float]

# What apt, curl, wget, pip, uv, npm, Go, Maven and Git say, and bash of the tool that never came.
_FAILED_DOWNLOAD = re.compile(
    r"Temporary failure (resolving|in name resolution)|[EW]: Failed to fetch"
    r"|E: Unable to (locate package|fetch some archives)|Could not resolve (host|proxy)"
    r"|curl: \(\d+\) Failed to connect to (?!localhost|127\.)|wget: unable to resolve host"
    r"|No matching distribution found|error sending request for url"
    r"|(error:|\u00d7) Failed to (download|fetch)|npm (ERR!|error) network|getaddrinfo EAI_AGAIN"
    r"|dial tcp: lookup|Could not transfer artifact|\buvx?: command not found"
)


def failed_download(output: str) -> bool:
    return bool(_FAILED_DOWNLOAD.search(output))


def from_text(text: str) -> Rewards:
    try:
        return _finite({USUAL_KEY: float(text)}, AS_TEXT)
    except ValueError:
        raise VerifierFault(f"{AS_TEXT} holds no number.", "bad_reward") from None


def from_json(text: str) -> Rewards:
    try:
        found = json.loads(text, parse_int=float)
    except (ValueError, RecursionError):
        found = None
    if not (found and isinstance(found, dict)):
        raise VerifierFault(f"{AS_JSON} holds no JSON object of rewards.", "bad_reward")
    return _finite(found, AS_JSON)


def single(rewards: Rewards, key: str) -> float:
    """Harbor reports each key apart, and an episode has one reward."""
    if key and key not in rewards:
        raise VerifierFault(
            f"The tests gave no {key!r}, which arguments.reward names.", "bad_reward"
        )
    if (key or USUAL_KEY) in rewards:
        return rewards[key or USUAL_KEY]
    if len(rewards) > 1 and not all(0 <= value <= FULL for value in rewards.values()):
        detail = (
            "The tests gave several rewards, not all from 0 to 1. Name one in arguments.reward."
        )
        raise VerifierFault(detail, "bad_reward")
    return sum(rewards.values()) / len(rewards)


def mean(stages: list[Rewards]) -> Rewards:
    keys = dict.fromkeys(key for rewards in stages for key in rewards)
    return {key: sum(rewards.get(key, 0) for rewards in stages) / len(stages) for key in keys}


def passes(rewards: Rewards, gate: Rewards) -> bool:
    return all(rewards.get(key, -math.inf) >= least for key, least in gate.items())


def _finite(found: dict[str, object], path: str) -> Rewards:
    numbers = {k: float(v) for k, v in found.items() if isinstance(v, int | float)}
    if len(numbers) < len(found) or not all(map(math.isfinite, numbers.values())):
        raise VerifierFault(f"{path} holds a reward that is not a finite number.", "bad_reward")
    return numbers
