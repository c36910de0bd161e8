"""Gymnasium's environments, MiniGrid's among them. A task is the seed of a reset."""

from .framework import Gymnasium

__all__ = ["Gymnasium"]
