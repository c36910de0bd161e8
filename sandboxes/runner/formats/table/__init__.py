"""A table of tasks with a verifier. The hub imports this too, to check each row at its build."""

from .package import Package

__all__ = ["Package"]
