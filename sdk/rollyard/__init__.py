"""Rollyard's client side. Modules whose names start with an underscore are internal."""

from typing import TYPE_CHECKING

from rollyard.errors import HubError, NoCredentials

if TYPE_CHECKING:
    from rollyard._client import (
        AsyncClient,
        AsyncCurriculum,
        AsyncEpisode,
        AsyncGroup,
        AsyncRecording,
        Client,
        Curriculum,
        Episode,
        Group,
        Recording,
    )
else:

    def __getattr__(name):
        # The hub and the command line import this package, and have no use for the client.
        if name in __all__:
            import rollyard._client

            return getattr(rollyard._client, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__all__ = [
    "AsyncClient",
    "AsyncCurriculum",
    "AsyncEpisode",
    "AsyncGroup",
    "AsyncRecording",
    "Client",
    "Curriculum",
    "Episode",
    "Group",
    "HubError",
    "NoCredentials",
    "Recording",
]
__version__ = "0.2.0"
