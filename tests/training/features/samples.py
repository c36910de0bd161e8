import msgspec

from training.curriculum.features.records import Topology

GATE = {
    "id": "g",
    "type": "id_resolution",
    "source": "unique_lookup",
    "reachability": "direct",
    "outcome": "explicit_result",
    "recovery": "retryable",
}


def record(checks=0, description="", **changes):
    """As a model would write it: look something up, then change it."""
    change = {"id": "b", "family": "update", "prerequisites": ["a"], "gates": ["g"]}
    return {
        "operations": [{"id": "a", "family": "lookup", "description": description}, change],
        "gates": [GATE],
        "reward_groups": [{"label": "shared_gate", "checks": list(range(checks))}],
        "conflicts": [{"kind": "order", "operations": ["a", "b"]}],
        "branches": [["a", "b"]],
    } | changes


def topology(**details):
    return msgspec.convert(record(**details), Topology)
