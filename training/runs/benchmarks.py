"""Choose what a run's weights are evaluated on."""

from collections.abc import Iterator, Sequence

from django.db.models import Count, Q, QuerySet
from msgspec import structs

from accounts.models import User
from environments.models import Release
from evaluations import benchmarks
from evaluations.benchmarks import Choices, HarnessSettings
from evaluations.leaderboards import boards
from evaluations.models import Benchmark, Evaluation
from rollyard import HubError
from training.curriculum.models import Source
from training.runs.models import Run
from training.runs.requests import HeldOutChoices, NewTrainingRun

MOST_CONTESTED = 50

# Each is an environment and a split. Another version's would have the same tasks.
Splits = set[tuple[str, str]]


def choose(
    user: User, wanted: NewTrainingRun, releases: Sequence[Release], pool: Sequence[Source]
) -> list[Benchmark]:
    """One for each variant that is trained on, if it has a split for that. Some are not rows."""
    if wanted.held_out is False:
        return []
    choices = HeldOutChoices() if wanted.held_out is True else wanted.held_out
    seen = {(source.environment, source.split) for source in pool}
    named = [_named(user, releases, seen, text) for text in choices.benchmarks]
    usual = Choices(
        limit=choices.limit,
        rollouts=choices.rollouts,
        harness=HarnessSettings(**structs.asdict(wanted.harness)),
    )
    trained = {(source.release_id, source.variant) for source in pool}
    covered = {benchmark.release.environment_id for benchmark in named}
    others = [
        benchmarks.choose(release, structs.replace(usual, variant=variant, split=split))
        for release in releases
        if release.environment_id not in covered
        for variant, split in _unseen_splits(release, seen)
        if (release.id, variant) in trained
    ]
    return list({benchmark.id: benchmark for benchmark in named + others}.values())


def contested(releases: QuerySet[Release]) -> dict[Benchmark, int]:
    """Those that a run could name, with how many other models all can see there. Most first."""
    ranked = _of_other_models().filter(benchmark__release__in=releases).values_list("benchmark")
    counted = ranked.annotate(models=Count("model", distinct=True))
    counts = dict(counted.order_by("-models", "-benchmark__created_at")[:MOST_CONTESTED])
    found = boards.with_releases(list(counts))
    return {found[id]: count for id, count in counts.items() if found[id].can_score_training}


def warning(run: Run) -> str:
    """If its weights will stand alone, though other models stand together elsewhere."""
    own = run.benchmarks.all()
    if not own.exists() or _of_other_models().filter(benchmark__in=own).exists():
        return ""
    # Another owner's environment may have become private since the run began.
    shared = run.releases.filter(Q(environment__private=False) | Q(environment__owner=run.owner))
    if not (other := next(iter(contested(shared)), None)):
        return ""
    return (
        f"Its weights get a leaderboard of their own. Other models stand on {other}. To rank "
        f"them there, give `--benchmark {other.id}` to `rollyard train`, or to `rollyard eval` "
        "with a registered checkpoint."
    )


def _of_other_models() -> QuerySet[Evaluation]:
    public = Evaluation.objects.filter(status=Evaluation.Status.COMPLETE, private=False)
    return public.filter(model__in_training=False)


def _unseen_splits(release: Release, seen: Splits) -> Iterator[tuple[str, str]]:
    """One that the release holds out, or else one for testing that this run leaves alone."""
    plan = release.manifest.verifier.plan
    if plan and plan.uses("pairwise"):  # It ranks a group's episodes, and scores no model.
        return
    held_out = release.manifest.tasks.held_out
    for variant in release.variants:
        unseen = [
            split
            for split in variant.splits
            if split.count and (split.name in held_out or split.type != "train")
            if (str(release.environment), split.name) not in seen
        ]
        if unseen:
            best = max(
                unseen, key=lambda s: (s.name in held_out, s.name == "test", s.type == "test")
            )
            yield variant.name, best.name


def _named(user: User, releases: Sequence[Release], seen: Splits, text: str) -> Benchmark:
    benchmark = benchmarks.find(user, text) if benchmarks.is_id(text) else _by_name(releases, text)
    if (str(benchmark.release.environment), benchmark.definition.split) in seen:
        detail = f"The benchmark {benchmark} is of a split that this run trains on."
        raise HubError(422, "invalid", detail, "Name one of a split that is held out.")
    if benchmark.definition.scorer.metric != "reward":
        detail = f"The benchmark {benchmark} scores success, and a run reports mean rewards."
        raise HubError(422, "invalid", detail, "Name one whose `metric` is `reward`.")
    benchmarks.require_comparable(benchmark)
    return benchmark


def _by_name(releases: Sequence[Release], name: str) -> Benchmark:
    found = list(Benchmark.objects.filter(release__in=releases, name=" ".join(name.split()))[:2])
    if len(found) == 1 and found[0].name:
        return found[0]
    detail = f"The run's environments have {'several' if found else 'no'} benchmarks {name!r}."
    hint = "Give an id. GET /api/v1/benchmarks?environment=OWNER/NAME lists them."
    raise HubError(404, "unknown_benchmark", detail, hint)
