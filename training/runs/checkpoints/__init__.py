"""A run's weights in the hub's storage: on their way in, kept, and on their way out."""
