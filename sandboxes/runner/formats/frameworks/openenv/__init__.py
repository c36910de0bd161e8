"""OpenEnv: an ASGI app, with one WebSocket for each episode."""

from .framework import OpenEnv

__all__ = ["OpenEnv"]
