"""Checks on what a sequence of calls earns."""
