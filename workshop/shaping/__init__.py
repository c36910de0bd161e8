"""Reward refinement: a model writes a shaping function, and PPO probes it."""
