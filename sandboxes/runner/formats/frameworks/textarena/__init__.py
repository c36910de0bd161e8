"""TextArena's games for one player. A task is the seed of a reset, and a move is a turn of text."""

from .framework import TextArena

__all__ = ["TextArena"]
