"""The REST routes of the registry."""
