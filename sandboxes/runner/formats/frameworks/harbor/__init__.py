"""Harbor's task folders. They hold no Python, so they are read and run without Harbor itself."""

from .framework import Harbor

__all__ = ["Harbor"]
