"""From a description, a model writes an ORS environment, and repairs it until it passes."""
