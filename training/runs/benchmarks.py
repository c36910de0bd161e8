"""Choose what a run's weights are evaluated on."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from accounts.models import User
from environments.models import Release
from evaluations import benchmarks
from evaluations.benchmarks import Choices, HarnessSettings
from evaluations.models import Benchmark
from rollyard import HubError
from training.curriculum.models import Source
from training.runs.requests import HeldOutChoices, NewTrainingRun


def choose(
    user: User, wanted: NewTrainingRun, releases: Sequence[Release], pool: Sequence[Source]
) -> list[Benchmark]:
    """One for each variant that is trained on and has a held-out split. Some are not rows yet."""
    if wanted.held_out is False:
        return []
    choices = HeldOutChoices() if wanted.held_out is True else wanted.held_out
    named = [_named(user, releases, text) for text in choices.benchmarks]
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
        for variant, split in _held_out_splits(release)
        if (release.id, variant) in trained
    ]
    return list({benchmark.id: benchmark for benchmark in named + others}.values())


def _held_out_splits(release: Release) -> Iterator[tuple[str, str]]:
    plan = release.manifest.verifier.plan
    if plan and plan.uses("pairwise"):  # It ranks a group's episodes, and scores no model.
        return
    for variant in release.variants:
        filled = {split.name for split in variant.splits if split.count}
        if names := [name for name in release.manifest.tasks.held_out if name in filled]:
            yield variant.name, "test" if "test" in names else names[0]


def _named(user: User, releases: Sequence[Release], text: str) -> Benchmark:
    benchmark = benchmarks.find(user, text) if benchmarks.is_id(text) else _by_name(releases, text)
    if not benchmark.is_held_out:
        detail = f"The benchmark {benchmark} is of a split that is not held out."
        raise HubError(422, "invalid", detail, "Name one whose tasks are never trained on.")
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
