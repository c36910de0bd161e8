"""A curriculum's tasks, from a request to an immutable file. No Django."""
