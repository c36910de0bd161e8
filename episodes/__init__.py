"""The live episode, its front doors, the journal and trajectories."""
