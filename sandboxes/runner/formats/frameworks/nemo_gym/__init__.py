"""NeMo Gym's resources servers. The hub stands in for the agent and model servers around one."""

from .framework import NemoGym

__all__ = ["NemoGym"]
