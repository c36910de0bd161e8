"""EnvScaler's two JSON files: classes whose methods are tools, and tasks with their checkers."""

from .framework import EnvScaler

__all__ = ["EnvScaler"]
