"""Play a release's tasks in a worker, as an audit does. Nothing is stored, and no model called."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from audits.findings import Scope
from audits.lab import Lab
from audits.lab.labs import Bench
from audits.lab.trials import Trial
from environments import secrets
from environments.models import Release
from environments.variants import Variant
from episodes import playables
from episodes.playables import Playable
from episodes.replaying import rebuilding
from episodes.shapes import Json
from episodes.verifiers.base import Means
from inference.calling import Caller
from sandboxes.forks import Forks

AT_ONCE = 2
# The formats whose state `state_of` can read.
WITH_STATE = ("ors", "envscaler")


def objection(release: Release) -> str | None:
    """Why the hub opens none of its episodes unasked."""
    manifest = release.manifest
    if manifest.harness.sandboxes or manifest.format == "harbor":
        return "Each of its episodes needs a sandbox for commands."
    return rebuilding.objection(release)


@contextlib.asynccontextmanager
async def opened(release: Release, variant: Variant) -> AsyncIterator[Lab]:
    release, stored = await asyncio.to_thread(_loaded, release)
    await playables.fetch_tasks(release)
    with contextlib.closing(Forks()) as forks:
        async with Caller() as caller:
            means = Means(Playable(release, forks), caller, release.environment.owner)
            room = asyncio.Semaphore(AT_ONCE)
            bench = Bench(Scope(quick=True), means, release.published_by_id, stored, room)
            yield Lab(bench, variant, {})


async def state_of(trial: Trial) -> Json | None:
    """None where its format has none to read, or it is too large. Raises `Faulted`."""
    state = (await trial.inquire("state")).get("state")
    return trial.secrecy.from_storage.json(state, free=True) if isinstance(state, dict) else None


def _loaded(release: Release) -> tuple[Release, dict[str, str]]:
    """With all that the event loop will read, since it may not query."""
    release = Release.objects.select_related("environment__owner", "build").get(id=release.id)
    ciphertexts = release.environment.secrets.values_list("name", "ciphertext")
    return release, secrets.decrypted(dict(ciphertexts))
