"""Check a request for a run, and queue it. A refusal leaves nothing behind."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from accounts import activity, owners, quotas
from accounts.models import User
from accounts.names import normalise
from environments.builds import judging
from environments.manifest import BadManifest
from environments.models import Release
from evaluations import benchmarks as stored_benchmarks
from evaluations.models import Benchmark
from rollyard import HubError
from training.curriculum import creating as curricula
from training.curriculum import sources
from training.curriculum.models import Curriculum, Source
from training.curriculum.requests import HostedTasks, NewCurriculum
from training.runs import bases, benchmarks, policies, rights
from training.runs.checkpoints import sizing
from training.runs.models import Run
from training.runs.queue import joining
from training.runs.requests import NewTrainingRun


class Draft(NamedTuple):
    """A run that nothing is wrong with, and that is not stored yet."""

    run: Run
    curriculum: NewCurriculum
    releases: list[Release]
    benchmarks: list[Benchmark]


def create(user: User, wanted: NewTrainingRun, along: Callable[[Run], None] | None = None) -> Run:
    """`along` is called in the transaction that stores the run."""
    draft = check(user, wanted)
    request = io.BytesIO(msgspec.json.encode(draft.curriculum))
    curricula.create(user, request, along=partial(_store, draft, along))
    return draft.run


def check(user: User, wanted: NewTrainingRun) -> Draft:
    """Raises whatever `create` would. The base model comes last, since that takes the network."""
    owner = owners.find(user, normalise((wanted.owner or user.username)[:100]))
    rights.require_writer(user, owner)
    _require_playable(user, wanted)
    pool = sources.hosted(user, owner, wanted.environments)
    releases = _releases(pool)
    run = Run(
        owner=owner,
        created_by=user,
        name=wanted.name.strip() or _usual_name(wanted.base, releases),
        settings=msgspec.to_builtins(wanted.plan),
        private=_is_private(wanted, releases),
        gpus=joining.default_gpus() if wanted.gpus is None else wanted.gpus,
        **{name: getattr(wanted, name) for name in ("processes", "nodes", "priority", "start_at")},
    )
    curriculum = _curriculum(run, wanted, pool)
    curricula.checked(user, owner, curriculum, pool)
    for release in releases:
        _require_sound(release)
    held_out = benchmarks.choose(user, wanted, releases, pool)
    joining.require_room(run)
    (run.base, run.revision), config = bases.inspect(wanted.base)
    sizing.require_room(run, config)
    run.label = policies.label(run, wanted.name)
    return Draft(run, curriculum, releases, held_out)


def _require_playable(user: User, wanted: NewTrainingRun) -> None:
    if 0 in (wanted.harness.temperature, *(phase.harness.temperature for phase in wanted.phases)):
        detail = "At a `temperature` of 0 a group's episodes are all alike, and teach nothing."
        raise HubError(422, "invalid", detail, "Leave it out, which means 1.")
    if (quota := quotas.live_episodes(user.owner)) is not None and quota < wanted.group_size:
        detail = f"A group has {wanted.group_size} episodes, and {user} may have {quota} live."
        hint = "Lower `group_size`, or ask the hub's operator for a larger quota."
        raise HubError(403, "forbidden", detail, hint)


def _releases(pool: Sequence[Source]) -> list[Release]:
    ids = list(dict.fromkeys(source.release_id for source in pool))
    found = Release.objects.select_related("environment__owner").defer("readme").in_bulk(ids)
    return [found[id] for id in ids]


def _usual_name(base: str, releases: Sequence[Release]) -> str:
    others = f" and {len(releases) - 1} more" if len(releases) > 1 else ""
    model = base.partition("@")[0].rstrip("/").rpartition("/")[2]
    return f"{model[:40]} on {releases[0].environment.name[:40]}{others}"


def _is_private(wanted: NewTrainingRun, releases: Sequence[Release]) -> bool:
    if wanted.private is None:
        return any(release.environment.private for release in releases)
    return wanted.private


def _curriculum(run: Run, wanted: NewTrainingRun, pool: Sequence[Source]) -> NewCurriculum:
    """With versions, so that it has the very releases that were checked."""
    pinned: list[str | HostedTasks] = [
        HostedTasks(f"{each.environment}@{each.version}", each.variant, each.split, each.count)
        for each in pool
    ]
    return NewCurriculum(
        environments=pinned,
        owner=run.owner.name,
        name=run.name,
        **{name: getattr(wanted, name) for name in ("batch_size", "strategy", "seed", "phases")},
    )


def _require_sound(release: Release) -> None:
    if release.unhealthy_since:
        detail = f"{release} is unhealthy. {release.unhealthy_reason}"
        raise HubError(409, "unhealthy", detail, "Wait until it recovers, or name another version.")
    if release.verdict == Release.Verdict.BLOCKED:
        detail = f"{release} has a blocking finding, so its rewards may teach the wrong thing."
        hint = f"Mend it, or have its owner accept the finding at {release.get_audit_url()}."
        raise HubError(409, "audit_blocked", detail, hint)
    try:
        judging.require_models(release)
    except BadManifest as lack:
        detail = f"Every episode of {release} would fail. {lack}"
        raise HubError(409, "judge_changed", detail, "Ask its owner to mend that.") from None


def _store(draft: Draft, along: Callable[[Run], None] | None, curriculum: Curriculum) -> None:
    """In the curriculum's transaction, which has the owner locked."""
    run = draft.run
    run.curriculum, run.model = curriculum, policies.make(run)
    joining.submit(run)
    run.releases.set(draft.releases)
    run.benchmarks.set([stored_benchmarks.store(b, run.created_by) for b in draft.benchmarks])
    activity.record(run.created_by, "started the training run", run, run.owner)
    if along:
        along(run)
