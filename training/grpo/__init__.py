"""The trainer, a process of its own. It knows the hub only by its public API."""
