"""The client. Its logic is asynchronous, and `blocking` only waits for it."""

from rollyard._client.blocking import Client, Curriculum, Episode, Group, Recording
from rollyard._client.clients import AsyncClient
from rollyard._client.curricula import AsyncCurriculum
from rollyard._client.episodes import AsyncEpisode
from rollyard._client.groups import AsyncGroup
from rollyard._client.recordings import AsyncRecording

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
    "Recording",
]
