"""Owners, users and their tokens."""
