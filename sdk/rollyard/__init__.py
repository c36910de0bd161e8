"""Rollyard's client side. Modules whose names start with an underscore are internal."""

from rollyard.errors import HubError

__all__ = ["HubError"]
__version__ = "0.1.0"
