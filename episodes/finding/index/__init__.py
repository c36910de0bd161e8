"""The index of a hub that runs on SQLite. Nothing else in `finding` knows which database it has."""

from episodes.finding.index.filling import catch_up
from episodes.finding.index.reading import snapshot

__all__ = ["catch_up", "snapshot"]
