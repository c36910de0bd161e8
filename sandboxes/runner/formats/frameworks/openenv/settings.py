"""What a manifest's `arguments` can say of an OpenEnv environment."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Settings:
    # For `reset`, beside the task's seed.
    reset: dict[str, Any] = field(default_factory=dict)
    # More for `reset`, by the name of each variant.
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Environment variables, by which most are configured.
    variables: dict[str, Any] = field(default_factory=dict)
    # Fields of observations, such as `hint` or `metadata.turn`.
    show: list[str] = field(default_factory=list)
    hide: list[str] = field(default_factory=list)
    # The names of the exceptions by which it refuses an action.
    mistakes: list[str] = field(default_factory=list)
    # Whether a turn of text ends the episode. By default it does where there are MCP tools.
    can_stop: bool | None = None
    # Whether to make an environment while loading, when there are no secrets and no models.
    trial: bool = True
