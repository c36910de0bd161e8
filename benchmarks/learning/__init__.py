"""A simulated learner, on which curricula are compared."""
