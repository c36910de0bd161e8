"""A model writes code, the hub measures it, and the model revises it."""
