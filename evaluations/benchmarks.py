"""Find and make benchmarks. A split's default one is a row only once something refers to it."""

import contextlib
import re
from typing import Annotated, Literal
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import Q
from msgspec import Meta, Struct, field, structs

from accounts import access
from accounts.models import Actor, Role, Scope, User
from environments import lookup
from environments.manifest import Difficulty
from environments.models import Release
from environments.variants import Split, Variant
from episodes.rewards import rubrics
from evaluations import freezing
from evaluations.definitions import Definition, Harness, Scorer
from evaluations.models import Benchmark, Evaluation
from inference.lookup import find_owned
from rollyard import HubError

MOST_TRIALS = 250_000
MOST_ROLLOUTS = 1024
MOST_NAMES_OFFERED = 10

Index = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Text = Annotated[str, Meta(max_length=300)]


class HarnessSettings(Harness):
    """The API's name for it, where a manifest has a `Harness` too."""


class Choices(Struct, forbid_unknown_fields=True, kw_only=True):
    """How a benchmark is to differ from the default one."""

    variant: Text | None = None
    split: Text | None = None
    limit: Annotated[int, Meta(ge=1, le=2**63 - 1)] | None = None
    indexes: Annotated[list[Index], Meta(min_length=1, max_length=10_000)] | None = None
    rollouts: Annotated[int, Meta(ge=1, le=MOST_ROLLOUTS)] = 1
    seed: Index = 0
    difficulty: Difficulty | None = None
    harness: HarnessSettings = field(default_factory=HarnessSettings)
    metric: Literal["reward", "success"] = "reward"
    rubric_version: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None


def is_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{64}", text))


def find(actor: Actor, id: str) -> Benchmark:
    if is_id(id):
        releases = Release.objects.visible_to(actor).select_related("environment__owner")
        if release := releases.filter(id=UUID(id[:32])).first():
            if stored := release.benchmarks.filter(id=id).first():
                return stored
            if default := next((each for each in defaults(release) if each.id == id), None):
                return default
    hint = "GET /api/v1/benchmarks?environment=OWNER/NAME lists an environment's."
    raise HubError(404, "unknown_benchmark", f"There is no benchmark {id[:100]!r}.", hint)


def find_named(release: Release, name: str) -> Benchmark:
    named = {each.name: each for each in release.benchmarks.exclude(name="")}
    if found := named.get(" ".join(name.split())):
        return found
    detail = f"{release} has no benchmark named {name[:100]!r}."
    names = ", ".join(map(repr, sorted(named)[:MOST_NAMES_OFFERED]))
    hint = f"It has {names}." if names else "None of its benchmarks has a name. Give an id."
    raise HubError(404, "unknown_benchmark", detail, hint)


def of_release(actor: Actor, release: Release) -> list[Benchmark]:
    """The default ones, the usual split's first. Then those with a name, then the newest.

    The rest are left out, since one may hold the system prompt of a private evaluation.
    """
    found = defaults(release)
    evaluated = Evaluation.objects.visible_to(actor).filter(benchmark__release=release)
    known = ~Q(name="") | Q(id__in=evaluated.values("benchmark"))
    if isinstance(actor, User):
        known |= Q(created_by=actor)
    others = release.benchmarks.filter(known).exclude(id__in=[each.id for each in found])
    return found + sorted(others.order_by("-created_at"), key=lambda each: not each.name)


def defaults(release: Release) -> list[Benchmark]:
    """One for each split that can give a comparable score."""
    found = []
    with contextlib.suppress(HubError):
        scorer, stored = _scorer(release), list(release.benchmarks.filter(is_default=True))
        for variant in release.variants:
            splits = (split for split in _by_preference(release, variant) if split.count)
            found += [_default(release, variant, split, scorer, stored) for split in splits]
    return found


def choose(release: Release, choices: Choices) -> Benchmark:
    """The stored one that these choices come to, or else one that `store` has yet to keep."""
    variant = lookup.find_variant(release, choices.variant)
    split = _split(release, variant, choices.split)
    stored = list(release.benchmarks.filter(is_default=True))
    default = _default(release, variant, split, _scorer(release), stored)
    definition = structs.replace(
        default.definition,
        tasks=_tasks(split, choices) or default.definition.tasks,
        rollouts=choices.rollouts,
        seed=choices.seed,
        difficulty=_difficulty(release, variant, choices.difficulty),
        harness=_harness(release, choices.harness),
        scorer=_rescored(release, default.definition.scorer, choices),
    )
    chosen = _made(release, definition)
    if chosen.size > MOST_TRIALS:
        detail = f"That is {chosen.size:,} episodes, and a benchmark has {MOST_TRIALS:,} at most."
        raise HubError(422, "invalid", detail, "Ask for fewer tasks or rollouts.")
    if chosen.id == default.id:
        return default
    return release.benchmarks.filter(id=chosen.id).first() or chosen


@transaction.atomic
def store(benchmark: Benchmark, by: User | None = None) -> Benchmark:
    benchmark.created_by = benchmark.created_by or by
    names = "release", "definition_data", "is_default", "created_by"
    facts = {name: getattr(benchmark, name) for name in names}
    stored, _ = Benchmark.objects.get_or_create(id=benchmark.id, defaults=facts)
    if benchmark.is_default:
        _make_default(stored)
    benchmark.created_at, benchmark._state.adding = stored.created_at, False
    return benchmark


def create(user: User, release: Release, choices: Choices, name: str | None = None) -> Benchmark:
    """The same choices again give the same benchmark."""
    if name is None:
        access.require_scope(user, Scope.PLAY)
        return store(choose(release, choices), user)
    return rename(user, choose(release, choices), name)


def rename(user: User, benchmark: Benchmark, name: str) -> Benchmark:
    release, name = benchmark.release, " ".join(name.split())
    access.require_role(user, release.environment.owner, Role.WRITER)
    with transaction.atomic():
        release.environment.owner.lock()
        namesakes = release.benchmarks.filter(name=name).exclude(id=benchmark.id)
        if name and (other := namesakes.first()):
            detail = f"{release} already has a benchmark named {name!r}: {other.description}."
            hint = f"Choose another name, or rename that one at {other.get_absolute_url()}."
            raise HubError(409, "name_taken", detail, hint)
        store(benchmark, user).name = name
        benchmark.save(update_fields=["name"])
    return benchmark


def require_comparable(benchmark: Benchmark) -> None:
    """A score by another judge is not a score on this benchmark."""
    now = _judges(benchmark.release)
    for name, pinned in benchmark.definition.scorer.judges.items():
        if now.get(name) != pinned:
            detail = (
                f"This benchmark is scored with the model {name} as {pinned!r}, "
                f"and that is now served as {now.get(name)!r}."
            )
            hint = "Have its owner change it back, or evaluate on the split's new default."
            raise HubError(409, "judge_changed", detail, hint)


def _default(
    release: Release, variant: Variant, split: Split, scorer: Scorer, stored: list[Benchmark]
) -> Benchmark:
    """A stored one keeps its rubrics' version, and gives way only when a judge has changed."""
    for each in stored:
        old = each.definition
        if (old.variant, old.split, old.scorer.judges) == (variant.name, split.name, scorer.judges):
            return each
    tasks = min(split.count, freezing.USUAL_TASKS)
    made = _made(release, Definition(variant.name, split.name, tasks, scorer=scorer))
    if scorer.judges:  # One that was changed back.
        made = release.benchmarks.filter(id=made.id).first() or made
    made.is_default = True
    return made


def _difficulty(release: Release, variant: Variant, wanted: Difficulty | None) -> Difficulty | None:
    if wanted is None or wanted == release.manifest.config.difficulty:
        return None
    variant.require_levels_for(wanted)
    return wanted


def _make_default(benchmark: Benchmark) -> None:
    place = benchmark.definition.variant, benchmark.definition.split
    rows = benchmark.release.benchmarks
    for other in rows.filter(is_default=True).exclude(id=benchmark.id):
        if (other.definition.variant, other.definition.split) == place:
            rows.filter(id=other.id).update(is_default=False)
    rows.filter(id=benchmark.id, is_default=False).update(is_default=True)


def _made(release: Release, definition: Definition) -> Benchmark:
    data = msgspec.to_builtins(definition)
    digest = freezing.digest(msgspec.convert(data, Definition))  # As it will be read back.
    return Benchmark(id=release.id.hex + digest[:32], release=release, definition_data=data)


def _by_preference(release: Release, variant: Variant) -> list[Split]:
    def rank(split: Split) -> tuple[bool, ...]:
        is_held_out = split.name in release.manifest.tasks.held_out
        tests = split.name == "test", split.type == "test"
        return split.count > 0, *tests, is_held_out, split.type == "validation"

    return sorted(variant.splits, key=rank, reverse=True)


def _split(release: Release, variant: Variant, name: str | None) -> Split:
    named = [lookup.find_split(variant, name)] if name else _by_preference(release, variant)
    if not (named and named[0].count):
        subject = f"The split {name!r} of {release}" if name else str(release)
        raise HubError(422, "no_tasks", f"{subject} has no tasks.", "Choose a split that has some.")
    return named[0]


def _tasks(split: Split, choices: Choices) -> int | list[int] | None:
    if choices.indexes is None:
        return choices.limit and min(choices.limit, split.count)
    if choices.limit:
        raise HubError(422, "invalid", "Both `limit` and `indexes` are given.", "Keep one.")
    indexes = sorted({lookup.find_index(split, index) for index in choices.indexes})
    return len(indexes) if indexes[-1] == len(indexes) - 1 else indexes


def _harness(release: Release, wanted: Harness) -> Harness:
    """Without the settings that change nothing, each of which would split a leaderboard."""
    most = release.manifest.harness.max_steps
    if wanted.max_turns and wanted.max_turns > most:
        detail = f"`max_turns` is {wanted.max_turns:,}, but {release} has `max_steps` of {most:,}."
        hint = f"Give {most:,} or fewer, or publish a release with a higher limit."
        raise HubError(422, "invalid", detail, hint)
    return structs.replace(
        wanted,
        max_turns=None if wanted.max_turns == most else wanted.max_turns,
        keep_turns=wanted.keep_turns if wanted.uses_keep_turns else Harness().keep_turns,
    )


def _scorer(release: Release) -> Scorer:
    plan = release.manifest.verifier.plan
    if plan and plan.uses("pairwise"):
        detail = f"{release} ranks a group's episodes against each other, which scores no model."
        hint = "Evaluate a release whose verifier grades each episode alone."
        raise HubError(422, "not_comparable", detail, hint)
    version = rubrics.current_version(release) if plan and plan.uses("rubric") else None
    return Scorer(judges=_judges(release), rubric_version=version)


def _rescored(release: Release, scorer: Scorer, choices: Choices) -> Scorer:
    scorer = structs.replace(scorer, metric=choices.metric)
    if (wanted := choices.rubric_version) is None:
        return scorer
    if scorer.rubric_version is None:
        detail = f"{release} has no evolving rubrics."
        raise HubError(422, "invalid", detail, "Leave `rubric_version` out.")
    if wanted > (newest := rubrics.current_version(release)):
        detail = f"Its rubrics have no version {wanted} yet."
        raise HubError(422, "invalid", detail, f"Give one from 0 to {newest}.")
    return structs.replace(scorer, rubric_version=wanted)


def _judges(release: Release) -> dict[str, str]:
    """With the models that the environment's own code calls, which decide a score as much."""
    manifest, owner = release.manifest, release.environment.owner
    plan = manifest.verifier.plan
    names = {*(plan.judges if plan else ()), *manifest.harness.models.values()}
    try:
        return {name: find_owned(owner, name).served_as for name in sorted(names)}
    except HubError as error:
        detail = f"{release} needs a model that its owner no longer has. {error.detail}"
        raise HubError(409, "judge_changed", detail, "Ask its owner to register it.") from None
