"""What a caller may know of evaluations and their trials."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, Prefetch, QuerySet
from django.shortcuts import get_object_or_404
from packaging.utils import canonicalize_version

from accounts import access
from accounts.models import Actor, Role
from environments.lookup import Reference, find_variant
from episodes.models import Episode
from episodes.verifiers import kinship
from evaluations import results
from evaluations.models import Evaluation, Trial
from evaluations.setbacks import DELAYS
from jobs.models import Job


def find(actor: Actor, id: UUID) -> Evaluation:
    return get_object_or_404(matching(actor), id=id)


def matching(
    actor: Actor, environment: str = "", benchmark: str = "", model: str = "", status: str = ""
) -> QuerySet[Evaluation]:
    place = Reference.parse(environment, actor.get_username())
    named = Reference.parse(model, actor.get_username())
    wanted = {
        "benchmark__release__environment__owner__name": environment and place.owner,
        "benchmark__release__environment__name": environment and place.name,
        "benchmark__release__canonical_version": canonicalize_version(place.version),
        "model__owner__name": model and named.owner,
        "model__name": model and named.name,
        "benchmark": benchmark,
        "status": status,
    }
    found = Evaluation.objects.visible_to(actor).filter(**{k: v for k, v in wanted.items() if v})
    joined = "benchmark__release__environment__owner", "model__owner", "created_by"
    return found.select_related(*joined).defer("benchmark__release__readme")


def trials(evaluation: Evaluation, index: int | None = None, outcome: str = "") -> QuerySet[Trial]:
    """Those that have their episode."""
    found = evaluation.trials.filter(episode__isnull=False)
    found = found if index is None else found.filter(index=index)
    return results.with_outcome(found, evaluation.benchmark, outcome) if outcome else found


def open_to(actor: Actor, found: QuerySet[Trial]) -> QuerySet[Trial]:
    visible = Episode.objects.visible_to(actor).filter(id=OuterRef("episode"))
    shown = Prefetch("episode", Episode.objects.for_display())
    return found.filter(Exists(visible)).prefetch_related(shown)


def reason(actor: Actor, evaluation: Evaluation) -> str:
    """Why it is incomplete. That may name the endpoint, and quote what it was sent."""
    if evaluation.status != Evaluation.Status.INCOMPLETE:
        return ""
    is_starter = actor.pk == evaluation.created_by_id
    if is_starter or access.has_role(actor, evaluation.model.owner_id, Role.READER):
        return evaluation.error
    return "The model's owner can see why."


def delay(evaluation: Evaluation) -> str:
    """What a running one is waiting for, if it is not the model."""
    if evaluation.status != Evaluation.Status.RUNNING or evaluation.pause_reason:
        return ""
    stages = set(evaluation.jobs.filter(status=Job.Status.RUNNING).values_list("stage", flat=True))
    return next(iter(stages & DELAYS), "") if stages else "Waiting for a worker"


def final_summaries(evaluations: Iterable[Evaluation]) -> dict[Evaluation, results.Summary]:
    """Of those that are complete."""
    alike = defaultdict(list)
    for each in evaluations:
        if each.status == Evaluation.Status.COMPLETE:
            alike[each.benchmark].append(each)
    return {
        result.evaluation: result.summary
        for benchmark, some in alike.items()
        for result in results.of(benchmark, some)
    }


def job_ids(actor: Actor, evaluation: Evaluation) -> list[UUID]:
    jobs = Job.objects.visible_to(actor).filter(evaluations=evaluation)
    return list(jobs.order_by("created_at").values_list("id", flat=True))


def caveats(evaluation: Evaluation, summary: results.Summary | None) -> list[str]:
    """What a reader of its score has to know."""
    benchmark, found = evaluation.benchmark, warnings(evaluation)
    if find_variant(benchmark.release, benchmark.definition.variant).tools.supports_score_group:
        found.append(
            "This release's `score_group` is not used. It compares one model's episodes with each "
            "other, so the score is of each episode's own reward."
        )
    if benchmark.is_shaped:
        found.append(
            "The score counts the bonuses of this release's shaping function, which can be earned "
            "without solving the task. For the task alone, evaluate it by `success`, or evaluate "
            "a version that has no shaping function."
        )
    if summary and summary.metric == "success" and _is_unscored(summary):
        found.append(
            "No episode says whether it was a success. For that, a release has to declare a "
            "`range`, give its verifier `success_at`, or report `success` itself. "
            "Otherwise, evaluate it by `reward`."
        )
    return found


def warnings(evaluation: Evaluation) -> list[str]:
    """Of a judge that is of the family of the model that played, whatever its name now serves."""
    model = copy.copy(evaluation.model)
    if model.served_as != evaluation.served_as:
        model.served_as, model.family = evaluation.served_as, evaluation.family
    warning = kinship.warning(evaluation.benchmark.release, model)
    return [warning] if warning else []


def _is_unscored(summary: results.Summary) -> bool:
    return 0 < summary.unscored == summary.episodes - summary.failed
