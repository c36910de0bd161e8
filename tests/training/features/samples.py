import json

import msgspec

from tests.training.trained import Trainer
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


def material_in(body):
    return json.loads(body["messages"][1]["content"])


def describing(body):
    """The script of a model that always gives a sound record."""
    return json.dumps({"topology": record(len(material_in(body).get("checks", ())))})


def shown_to_a_model(user, scripted, environment, *, model=None, **place):
    """What a curriculum on the environment's first variant tells it of each task, in any order."""
    scripted.script, before = describing, len(scripted.requests)
    version = user.get(path := f"environments/{environment}")["releases"][0]["version"]
    first = user.get(f"{path}/releases/{version}")["variants"][0]["name"]
    pool = {"environment": environment, "variant": first} | place
    model = model or scripted.register(user)
    Trainer.on_hub(user, environments=[pool], batch_size=1, model=model)
    return list(map(material_in, scripted.requests[before:]))
