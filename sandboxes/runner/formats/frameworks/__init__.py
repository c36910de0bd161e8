"""Formats that belong to another framework. Each is one module, with a `Framework` in it.

The hub imports them all, so each imports its framework only once it is made, in a sandbox.
"""

import importlib

from .base import Framework

__all__ = ["CLASSES", "Framework", "find"]

# By the manifest's name for each. An upload is offered to them in this order.
CLASSES = {
    "verifiers": "verifiers.Verifiers",
    "openenv": "openenv.OpenEnv",
    "nemo-gym": "nemo_gym.NemoGym",
    "reasoning-gym": "reasoning_gym.ReasoningGym",
    "textarena": "textarena.TextArena",
    "gymnasium": "gymnasium.Gymnasium",
    "envscaler": "envscaler.EnvScaler",
    "harbor": "harbor.Harbor",  # Last, since a package of any other kind may bundle such tasks.
}


def find(format: str) -> type[Framework]:
    module, _, name = CLASSES[format].rpartition(".")
    found: type[Framework] = getattr(importlib.import_module(f".{module}", __name__), name)
    return found
