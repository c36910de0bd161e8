"""Get a process for a release, from whichever of its templates fits."""

import asyncio
import contextlib
import functools
import hashlib
import uuid
from collections.abc import Awaitable, Callable

import msgspec
from django.conf import settings

from environments.builds import hosting
from environments.models import Release
from episodes import outages, runners
from episodes.runners import Faulted
from episodes.shapes import Fault
from rollyard import HubError
from sandboxes.forks import Fork, Forks, LoadFailed
from sandboxes.processes import SandboxFailed
from sandboxes.runner.formats.ors.loading import LIBRARIES
from sandboxes.specs import Spec

AUDITED_IDLE_SECONDS = 60

# Gives a process files of its own, before the author's code is imported.
Furnish = Callable[[Fork], Awaitable[None]] | None


class Forker:
    def __init__(self, release: Release, forks: Forks, hash_seed: int, is_brief: bool) -> None:
        self.release = release
        self.forks = forks
        self._is_brief = is_brief or bool(hash_seed)  # No player will want its templates later.
        self._hash_seed = hash_seed  # Any but 0 is an audit's, and has templates of its own.
        self._import_watch: asyncio.Task[str | None] | None = None

    async def fork(
        self, name: str, variables: dict[str, str], furnish: Furnish = None, *, watch: bool = False
    ) -> Fork:
        """A process that is ready to start an episode. Raises `Faulted`."""
        try:
            return await self._fork(name, variables, furnish, watch)
        except _TemplateWentAway:  # An idle one may stop just as it is asked.
            return await self._fork(name, variables, furnish, watch)

    async def fork_verifier(self, name: str, *, with_files: bool) -> Fork:
        """A process that is ready to score an episode. Raises `Faulted`."""
        template = self._verifiers[with_files]
        try:
            return await self._woken(name, template, {})
        except _TemplateWentAway:
            return await self._woken(name, template, {})

    @property
    def is_warm(self) -> bool:
        return self.forks.is_warm(self._usual[0])

    async def prewarm(self) -> None:
        """Raises `HubError` in an outage. A release that does not load is for an episode to say."""
        with contextlib.suppress(SandboxFailed):
            await self.forks.prewarm(*self._usual)

    async def unseeded_at_import(self) -> str | None:
        """What the author's import uses that would come out otherwise in another template."""
        if self.release.manifest.format == "table":
            return None
        if self._import_watch is None:
            self._import_watch = asyncio.create_task(self._watch_import())
        try:
            return await asyncio.shield(self._import_watch)
        except Exception:
            self._import_watch = None
            raise

    async def _watch_import(self) -> str | None:
        name = uuid.uuid4().hex
        with self.forks.holding(name):
            fork = await self._bare_fork(name, self._cold)
            try:
                wake = {"op": "wake", "variables": {}, "watch": True}
                await runners.ask(fork, wake, 4 * settings.LOAD_SECONDS)
                stop = {"op": "stop_watching"}
                return (await runners.ask(fork, stop, settings.LOAD_SECONDS)).unseeded
            finally:
                await self.forks.end(fork)

    async def _bare_fork(self, name: str, template: tuple[str, Spec]) -> Fork:
        try:
            return await self.forks.start(*template, name)
        except LoadFailed as failure:
            detail = f"The release did not load: {str(failure).splitlines()[-1]}"
            raise Faulted(Fault("environment", "bad_reset", detail, False, str(failure))) from None
        except (SandboxFailed, OSError) as failure:
            raise Faulted(Fault("sandbox", "crash", str(failure))) from None
        except outages.ERRORS:
            raise outages.database_away() from None

    async def _fork(
        self, name: str, variables: dict[str, str], furnish: Furnish, watch: bool
    ) -> Fork:
        # Code reads its variables and files at import, so an episode with its own imports afresh.
        if variables or self.release.unforkable:
            template = self._cold
        else:
            template = self._sdk_only if furnish else self._warm
        return await self._woken(name, template, variables, furnish, watch)

    async def _woken(
        self,
        name: str,
        template: tuple[str, Spec],
        variables: dict[str, str],
        furnish: Furnish = None,
        watch: bool = False,
    ) -> Fork:
        fork = await self._bare_fork(name, template)
        try:
            if furnish:
                await furnish(fork)
            request = {"op": "wake", "variables": variables, "watch": watch}
            await runners.ask(fork, request, settings.LOAD_SECONDS)
        except Faulted as faulted:
            await self.forks.end(fork)
            raise faulted if fork.link.is_open else _TemplateWentAway(faulted.fault) from None
        except HubError:
            await self.forks.end(fork)
            raise
        return fork

    @property
    def _usual(self) -> tuple[str, Spec]:
        if self.release.unforkable:
            return self._cold
        return self._sdk_only if self.release.manifest.state.persist else self._warm

    @functools.cached_property
    def _warm(self) -> tuple[str, Spec]:
        return self._template(hosting.sandbox(self.release))

    @functools.cached_property
    def _cold(self) -> tuple[str, Spec]:
        return self._template(hosting.sandbox(self.release, preload=False))

    @functools.cached_property
    def _sdk_only(self) -> tuple[str, Spec]:
        return keyed(hosting.sandbox(self.release, preload=False, libraries=LIBRARIES))

    @functools.cached_property
    def _verifiers(self) -> dict[bool, tuple[str, Spec]]:
        """Without the release's files, and with them."""
        return {has: keyed(hosting.verifier(self.release, with_files=has)) for has in (False, True)}

    def _template(self, spec: Spec) -> tuple[str, Spec]:
        if self._hash_seed:
            spec.variables["PYTHONHASHSEED"] = str(self._hash_seed)
        if self._is_brief:
            spec.orders.idle_seconds = min(spec.orders.idle_seconds, AUDITED_IDLE_SECONDS)
        return keyed(spec)


class _TemplateWentAway(Faulted):
    pass


def keyed(spec: Spec) -> tuple[str, Spec]:
    """With its template's key, which equal specs share."""
    return hashlib.sha256(msgspec.json.encode(spec)).hexdigest()[:16], spec
