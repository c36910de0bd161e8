"""Check a request for a curriculum, and hand it to the job that prepares it."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import msgspec
from django.conf import settings
from django.db import transaction

from accounts import access, owners
from accounts.decoding import decode
from accounts.models import Owner, Scope, User
from accounts.names import normalise
from environments import offloading
from environments.uploads import storage
from inference import lookup as models
from jobs import lifecycle
from rollyard import HubError
from training.curriculum import files, phases, rights, sources
from training.curriculum.models import Curriculum, Phase, Source
from training.curriculum.pools import bundles, outside
from training.curriculum.requests import NewCurriculum

# A larger request is read in a child process, so that live episodes do not wait for it.
LARGEST_READ_HERE = 128 * 1024

# Stores what has to exist together with a curriculum, in its transaction.
Along = Callable[[Curriculum], None]


def create(user: User, request: IO[bytes], along: Along | None = None) -> Curriculum:
    """From the JSON of a `NewCurriculum`."""
    access.require_scope(user, Scope.PLAY)
    with files.scratch() as folder:
        draft = folder / "draft"
        wanted, counts = _receive(request, folder / "request", draft)
        owner = owners.find(user, normalise((wanted.owner or user.username)[:100]))
        rights.require_trainer(user, owner)
        pool = _sources(user, owner, wanted, counts)
        curriculum = checked(user, owner, wanted, pool)
        bundles.write(draft, {"sources": list(map(sources.described, pool))})
        curriculum.size = draft.stat().st_size
        storage.require_room(curriculum.owner, curriculum.size)
        curriculum.draft = files.store(curriculum.id, "draft", draft)
    try:
        _submit(curriculum, wanted, along)
    except Exception:
        files.discard_all(curriculum.id)
        raise
    return curriculum


def _receive(request: IO[bytes], path: Path, draft: Path) -> tuple[NewCurriculum, dict[str, int]]:
    with path.open("wb") as file:
        shutil.copyfileobj(request, file, 1024 * 1024)
        if not file.tell():
            file.write(b"{}")
    arguments = path, draft, settings.LARGEST_REQUEST_BYTES
    if path.stat().st_size <= LARGEST_READ_HERE:
        unpacked = outside.unpack(*arguments)
    else:
        unpacked = offloading.ARCHIVES.run(outside.unpack, *arguments)
    if isinstance(unpacked, HubError):
        raise unpacked
    return decode(unpacked.rest, NewCurriculum), unpacked.counts


def _sources(
    user: User, owner: Owner, wanted: NewCurriculum, counts: dict[str, int]
) -> list[Source]:
    if bool(counts) == bool(wanted.environments):
        detail = "A curriculum needs either `environments` or `tasks`."
        hint = "Name environments of this hub, or describe tasks that run elsewhere."
        raise HubError(422, "invalid", detail, hint)
    if not wanted.environments:
        return sources.outside(counts, wanted.ranges)
    if wanted.ranges is not None:
        detail = "`ranges` is for outside `tasks`."
        raise HubError(422, "invalid", detail, "Leave it out: a release declares its own.")
    return sources.hosted(user, owner, wanted.environments)


def checked(user: User, owner: Owner, wanted: NewCurriculum, pool: list[Source]) -> Curriculum:
    if (count := sum(source.count for source in pool)) < wanted.batch_size:
        detail = f"`batch_size` is {wanted.batch_size:,}, and the pool has only {count:,} tasks."
        raise HubError(422, "invalid", detail, "Lower it, or give more tasks.")
    phases.check(wanted.phases, pool, wanted.batch_size)
    return Curriculum(
        id=uuid4(),
        owner=owner,
        created_by=user,
        scopes=sorted(user.scopes),
        name=wanted.name,
        strategy=_strategy(wanted.strategy),
        seed=wanted.seed,
        batch_size=wanted.batch_size,
        model=models.find_to_call(user, wanted.model) if wanted.model else None,
        is_hosted=bool(wanted.environments),
        task_count=count,
        source_count=len(pool),
    )


def _strategy(name: str) -> str:
    from training.curriculum.scheduling.scheduler import DEFAULT, STRATEGIES

    if name == "default" or name in STRATEGIES:
        return DEFAULT if name == "default" else name
    hint = f"The strategies are {', '.join(STRATEGIES)}."
    raise HubError(422, "unknown_strategy", f"There is no `strategy` {name!r}.", hint)


def _submit(curriculum: Curriculum, wanted: NewCurriculum, along: Along | None) -> None:
    rules: list[Any] = msgspec.to_builtins(wanted.phases)
    with transaction.atomic():
        curriculum.owner.lock()
        storage.require_room(curriculum.owner, curriculum.size)
        curriculum.job = lifecycle.submit(
            Curriculum.JOB_KIND, curriculum.created_by, curriculum.owner
        )
        curriculum.save(force_insert=True)
        Phase.objects.bulk_create(
            Phase(curriculum=curriculum, position=position, rules_data=each)
            for position, each in enumerate(rules)
        )
        if along:
            along(curriculum)
