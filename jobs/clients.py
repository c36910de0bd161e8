"""A job uses the hub's public API as its user, with a token that lasts as long as its work."""

import contextlib
import random
from collections.abc import Iterator
from uuid import UUID

from django.conf import settings

from accounts import tokens
from accounts.confinements import Confinement
from accounts.models import Scope, Token
from jobs import outages
from jobs.models import Job
from nodes.models import Gateway, Role
from rollyard import AsyncClient

# For a hub that cannot be reached. Its gateways restart, and others take over, well within it.
PATIENCE_SECONDS = 60
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class JobClient(AsyncClient):
    def __init__(self, key: str) -> None:
        super().__init__(hub_url(), key, retry_seconds=PATIENCE_SECONDS)
        self._connection._proxy = None  # That is for the way out of the hub.

    def follow_gateways(self) -> None:
        """Send requests, and retries, to another gateway if this one has gone."""
        self._connection.url = hub_url(self._connection.url)

    async def fail(self, episode: UUID, reason: str) -> None:
        """One that has ended is unchanged."""
        await self._connection.post(f"episodes/{episode}/close", {"error": reason})


@contextlib.contextmanager
def token(job: Job, *scopes: Scope, confinement: Confinement | None = None) -> Iterator[str]:
    """Unconfined, it may choose the seeds of held-out tasks, so it must never leave the worker."""
    name, user = f"Job {job.id}, attempt {job.attempt}", job.created_by
    earlier = Token.objects.filter(user=user, job=job.id)
    earlier.delete()
    key = tokens.issue(
        user, name, scopes or [Scope.PLAY], internal=True, job=job.id, confinement=confinement
    )
    try:
        yield key
    finally:
        outages.outlast(earlier.filter(name=name).delete)


def hub_url(current: str = "") -> str:
    """This node's own port, or else a gateway's. The public address may not resolve from here."""
    if Role.WEB in settings.NODE_ROLES:
        host = _LOOPBACK.get(settings.HOST, settings.HOST)
        return f"http://{f'[{host}]' if ':' in host else host}:{settings.PORT}"
    present = Gateway.objects.present().exclude(address="")
    urls = [f"http://{address}" for address in present.values_list("address", flat=True)]
    if current in urls or not urls:
        return current or str(settings.HUB_URL)
    return random.choice(urls)
