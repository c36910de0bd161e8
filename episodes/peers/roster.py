"""What a gateway tells the others about itself each second, and what it learns about them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from django.db import Error
from django.db.models import QuerySet
from django.db.models.functions import Now

from nodes import presence
from nodes.connections import DatabaseThreads
from nodes.models import Gateway, recently_seen
from nodes.placement import Peer

logger = logging.getLogger(__name__)


class Roster:
    def __init__(
        self, describe: Callable[[], Peer], catch_up: Callable[[], Awaitable[None]]
    ) -> None:
        self.others: dict[str, Peer] = {}
        self.is_draining = False
        self._describe = describe
        self._catch_up = catch_up  # After a silence in which it may have been taken for dead.
        self._heard_at = self._steady_since = 0.0
        # Its own, so that a gateway with a queue of queries does not seem dead.
        self._thread = DatabaseThreads(1, "roster")

    @property
    def is_in_touch(self) -> bool:
        return time.monotonic() < self._heard_at + settings.NODE_LAPSE_SECONDS / 2

    def standing(self) -> QuerySet[Gateway]:
        """Those that keep their episodes. After an outage of the database all look silent, so
        silence counts only once this gateway has been in touch for as long as it lasts."""
        is_steady = self._heard_at > self._steady_since + settings.NODE_LAPSE_SECONDS
        if is_steady and self.is_in_touch:
            return Gateway.objects.present()
        return Gateway.objects.filter(seen_at__isnull=False)

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(presence.BEAT_SECONDS)
            try:
                await self.refresh()
            except Error as error:
                if self._heard_at:
                    logger.warning("The gateway lost touch with the database: %s", error)
                self._heard_at = 0

    async def refresh(self) -> None:
        loop = asyncio.get_running_loop()
        peers, draining = await loop.run_in_executor(self._thread, self._trade, self._describe())
        if not self.is_in_touch:
            await self._catch_up()
            self._steady_since = time.monotonic()
        self._heard_at, self.is_draining = time.monotonic(), draining
        self.others = {peer.name: peer for peer in peers if peer.name != settings.GATEWAY_NAME}

    def _trade(self, here: Peer) -> tuple[list[Peer], bool]:
        _report(here)
        facts = "name", "address", "capacity", "load", "warm", "demand"
        rows = self.standing().annotate(is_present=recently_seen())
        peers, draining = [], False
        for row in rows.values(*facts, "is_present", "node__draining"):
            is_open = row["is_present"] and not row["node__draining"]
            peers.append(Peer(**{name: row[name] for name in facts}, is_open=is_open))
            draining |= row["name"] == here.name and row["node__draining"]
        return peers, draining


def _report(here: Peer) -> None:
    facts: dict[str, Any] = {"address": here.address, "capacity": here.capacity, "load": here.load}
    facts |= {"warm": here.warm, "demand": here.demand, "seen_at": Now()}
    facts["draining"] = not here.is_open
    if not Gateway.objects.filter(name=here.name).update(**facts):
        Gateway.objects.create(name=here.name, node_id=settings.NODE_NAME, **facts)
