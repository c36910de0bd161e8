"""Plays a model through an episode of the public API. Nothing here imports Django."""

from evaluations.harness.asking import Chat, seed_of
from evaluations.harness.playing import play
from evaluations.harness.recorded import RecordedChat

__all__ = ["Chat", "RecordedChat", "play", "seed_of"]
