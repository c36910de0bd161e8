"""The Open Reward Standard, as the `openreward` and `ors-sdk` clients speak it."""
