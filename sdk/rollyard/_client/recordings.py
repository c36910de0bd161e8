"""The token ids of an agent's model calls."""

import logging
from collections import defaultdict
from typing import Self

import msgspec
from msgspec.structs import replace

from rollyard._client.connection import Connection, Json
from rollyard._quarantine import FLAGS
from rollyard.types import GroupRecord, Sequence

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


async def of_group(connection: Connection, group: GroupRecord) -> list[Sequence]:
    """The figures are `group`'s, which may know of failures that the hub has yet to hear of."""
    if group.episodes[0].held_out:
        logger.warning("Group %s is not to be trained on: held_out.", group.id)
        return []
    lines = await connection.export("recordings/export.jsonl", group=group.id, include_pending=True)
    by_episode = defaultdict(list)
    for each in msgspec.json.Decoder(Sequence).decode_lines(lines):
        by_episode[each.episode].append(each)
    figures = zip(group.episodes, group.rewards, group.advantages, strict=True)
    return [
        replace(each, reward=reward, advantage=advantage, left_out=None)
        for episode, reward, advantage in figures
        if advantage is not None
        for each in by_episode[episode.id]
    ]
