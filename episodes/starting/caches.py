"""What the step path needs from the database, without a query for each step."""

import asyncio
import time
from collections import OrderedDict
from typing import NamedTuple
from uuid import UUID

from accounts import tokens
from accounts.models import User
from environments import lookup
from environments.lookup import Admission, Reference
from environments.models import Release
from episodes.playables import Playable, fetch_tasks
from sandboxes.forks import Forks

TRUST_SECONDS = 5
REFRESH_SECONDS = 3
MOST_PLAYABLES = 256


class _Known(NamedTuple):
    user: User
    checked_at: float


class Callers:
    """Whose token this is. A revoked one stops working within `TRUST_SECONDS`."""

    def __init__(self) -> None:
        self._known: dict[str, _Known] = {}
        self._checks: dict[str, asyncio.Task[User | None]] = {}

    async def admit(self, key: str, method: str, path: str) -> User:
        return tokens.admitted(await self.identify(key), method, path)

    async def identify(self, key: str) -> User:
        if known := self._known.get(key):
            age = time.monotonic() - known.checked_at
            if age > REFRESH_SECONDS:
                check = self._check(key)  # Ahead of time, so that a busy caller never waits.
            if age < TRUST_SECONDS:
                return known.user
        elif key:
            check = self._check(key)
        if key and (user := await asyncio.shield(check)):
            return user
        raise tokens.unauthenticated(key)

    def _check(self, key: str) -> asyncio.Task[User | None]:
        if key not in self._checks:
            self._checks[key] = asyncio.create_task(self._ask_database(key))
            # Nobody waits for one made ahead of time, so nobody else would take its error.
            self._checks[key].add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._checks[key]

    async def _ask_database(self, key: str) -> User | None:
        asked_at = time.monotonic()
        try:
            user = await asyncio.to_thread(tokens.holder, key)
        finally:
            del self._checks[key]
        if user:
            self._known[key] = _Known(user, asked_at)
        else:
            self._known.pop(key, None)
        return user


class Found(NamedTuple):
    playable: Playable
    ciphertexts: dict[str, str]


class Playables:
    """Releases never change, so they are kept. Which one a name means is asked afresh."""

    def __init__(self, forks: Forks) -> None:
        self._forks = forks
        self._kept: OrderedDict[UUID, Playable] = OrderedDict()
        self._next_query: dict[tuple[int, Reference], asyncio.Task[Admission]] = {}
        self._turn = asyncio.Lock()

    async def find(self, user: User, name: str) -> Found:
        key = user.id, Reference.parse(name, default_owner=user.username)
        if key not in self._next_query:
            self._next_query[key] = asyncio.create_task(self._query(user, key[1]))
        release_id, ciphertexts = await asyncio.shield(self._next_query[key])
        return Found(await self.get(release_id), ciphertexts)

    async def get(self, release_id: UUID) -> Playable:
        if release_id not in self._kept:
            releases = Release.objects.select_related("environment__owner", "build")
            release = await asyncio.to_thread(releases.get, id=release_id)
            await fetch_tasks(release)
            if release_id not in self._kept:
                self._kept[release_id] = Playable(release, self._forks)
        self._kept.move_to_end(release_id)
        if len(self._kept) > MOST_PLAYABLES:
            self._kept.popitem(last=False)
        return self._kept[release_id]

    def warm(self) -> list[str]:
        """The environments that have a template running."""
        return sorted({str(playable.release.environment) for playable in self.in_use()})

    def in_use(self) -> list[Playable]:
        return [playable for playable in self._kept.values() if playable.is_warm]

    async def _query(self, user: User, reference: Reference) -> Admission:
        """Callers share a query only until it starts, so that none gets an answer from before
        it asked: an author who publishes and then plays must get the new release."""
        async with self._turn:
            del self._next_query[user.id, reference]
            return await asyncio.to_thread(lookup.find_admission, user, reference)
