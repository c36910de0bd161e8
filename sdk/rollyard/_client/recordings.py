"""The token ids of an agent's model calls."""

import logging
from typing import Self

import msgspec

from rollyard._client.connection import Connection, Json
from rollyard._quarantine import FLAGS
from rollyard.types import Sequence

logger = logging.getLogger("rollyard")


class AsyncRecording:
    """`AsyncClient.start_recording` makes it."""

    def __init__(self, connection: Connection, opened: Json) -> None:
        self._connection = connection
        self.id: str = opened["id"]
        self.url = f"{connection.url}/recordings/{self.id}/"
        self.base_url: str = opened["base_url"]
        self.api_key: str = opened["api_key"]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def sequences(self) -> list[Sequence]:
        """As they stand. Train only on those whose `left_out` is None."""
        return await sequences(self._connection, self.id)

    async def close(self) -> None:
        """Its key stops working, and its sequences stay."""
        await self._connection.post(f"recordings/{self.id}/close")


async def sequences(connection: Connection, id: str) -> list[Sequence]:
    found: list[Sequence] = []
    async for page in connection.pages(f"recordings/{id}/sequences"):
        found += msgspec.convert(page["results"], list[Sequence])
    # A trainer sees its episodes fail or wait, but nothing else would tell it of these.
    if found and (found[-1].held_out or found[-1].left_out in FLAGS):
        why = "held_out" if found[-1].held_out else found[-1].left_out
        logger.warning("Recording %s is not to be trained on: %s.", id, why)
    return found
