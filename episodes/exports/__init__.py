"""Trajectories as files: one record an episode, in the formats that trainers and people read."""
