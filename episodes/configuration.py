"""An episode's limits and injected trouble: the release's defaults, and what a caller changes."""

from typing import Annotated, Self

from msgspec import Meta, Struct, structs

from environments.manifest import Delay, Difficulty, Manifest, Rate, StepLimit, Timeout
from episodes.shapes import Json


class Overrides(Struct, forbid_unknown_fields=True):
    max_steps: StepLimit | None = None
    max_context_tokens: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    step_timeout: Timeout | None = None
    idle_timeout: Timeout | None = None
    tool_error_rate: Rate | None = None
    tool_delay_rate: Rate | None = None
    tool_delay_seconds: Delay | None = None
    difficulty: Difficulty | None = None
    # Grade by the rubrics as they stood at this version, and leave them as they are.
    rubric_version: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None

    @classmethod
    def of(cls, config: Json) -> Self:
        return cls(**{name: config.get(name) for name in cls.__struct_fields__})

    def applied_to(self, manifest: Manifest) -> Json:
        given = {name: value for name, value in structs.asdict(self).items() if value is not None}
        return _defaults(manifest) | given

    def reconfigures(self, manifest: Manifest) -> bool:
        """Whether the agent plays another game. How long the hub waits for it is no part of one."""
        config, defaults = self.applied_to(manifest), _defaults(manifest)
        names = (*defaults, "difficulty", "max_context_tokens")
        return any(config.get(name) != defaults.get(name) for name in names)


def _defaults(manifest: Manifest) -> Json:
    harness = manifest.harness
    limits = {"max_steps": harness.max_steps, "step_timeout": harness.step_timeout}
    config = structs.asdict(manifest.config)
    return limits | {name: value for name, value in config.items() if value is not None}
