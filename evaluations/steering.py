"""Find, start, cancel and resume evaluations."""

import math

from django.db import transaction

from accounts import access, quotas
from accounts.models import Actor, Role, Scope, User
from evaluations import benchmarks, ending
from evaluations.models import Benchmark, Evaluation
from inference.models import Model
from jobs import lifecycle
from nodes.models import Node
from nodes.models import Role as NodeRole
from rollyard import HubError

Status = Evaluation.Status

# A worker that got fewer would not be worth its start.
FEWEST_TRIALS_EACH = 16


def start(
    user: User, benchmark: Benchmark, model: Model, *, private: bool = False, record: bool = True
) -> Evaluation:
    access.require_scope(user, Scope.PLAY)
    evaluation = Evaluation(
        benchmark=benchmark,
        model=model,
        served_as=model.served_as,
        family=model.family,
        private=private,
        record=record and model.api == Model.Api.TOKENS,
        created_by=user,
    )
    require_playable(evaluation)
    with transaction.atomic():
        model.owner.lock()
        benchmarks.store(benchmark, user)
        evaluation.save(force_insert=True)
        _submit(evaluation)
    return evaluation


def cancel(user: User, evaluation: Evaluation) -> None:
    """One that has ended stays as it is."""
    access.require_scope(user, Scope.PLAY)
    if not may_cancel(user, evaluation):
        detail = "Only its starter, and the writers of its model's owner, may cancel an evaluation."
        raise HubError(403, "forbidden", detail, f"Ask {evaluation.created_by}.")
    ending.end(evaluation, Status.CANCELLED)
    evaluation.refresh_from_db(fields=["status", "error", "ended_at"])


def may_cancel(actor: Actor, evaluation: Evaluation) -> bool:
    is_starter = actor.pk == evaluation.created_by_id
    return is_starter or access.has_role(actor, evaluation.model.owner_id, Role.WRITER)


def resume(user: User, evaluation: Evaluation) -> None:
    """Play what it lacks. One that is running or complete stays as it is."""
    access.require_scope(user, Scope.PLAY)
    if user.id != evaluation.created_by_id:
        detail = "Only its starter may resume an evaluation, whose episodes are theirs."
        raise HubError(403, "forbidden", detail, f"Ask {evaluation.created_by}, or start another.")
    if not evaluation.is_resumable:
        return
    require_playable(evaluation)
    stopped = Evaluation.objects.filter(id=evaluation.id, status__in=Evaluation.RESUMABLE)
    with transaction.atomic():
        evaluation.model.owner.lock()
        if stopped.update(status=Status.RUNNING, error="", ended_at=None):
            evaluation.trials.filter(void=True).update(episode=None, void=False)
            _submit(evaluation)
    evaluation.refresh_from_db(fields=["status", "error", "ended_at"])


def require_playable(evaluation: Evaluation) -> None:
    """Asked again for as long as it runs: all its episodes are one model's, scored alike."""
    model, user = evaluation.model, evaluation.created_by
    if model.retired_at:
        raise HubError(409, "model_changed", f"{model} was removed.", "Evaluate another model.")
    if model.served_as != evaluation.served_as:
        detail = f"{model} was {evaluation.served_as!r}, and is now {model.served_as!r}."
        raise HubError(409, "model_changed", detail, "Change it back, or start a new evaluation.")
    if not (user.is_active and access.has_role(user, model.owner_id, Role.READER)):
        raise HubError(403, "forbidden", f"{user} may no longer use {model}.", "Ask its owner.")
    if quotas.live_episodes(user.owner) == 0:
        detail = f"{user} has a quota of 0 live episodes."
        raise HubError(403, "forbidden", detail, "Ask the hub's operator for more.")
    benchmarks.require_comparable(evaluation.benchmark)


def add_job(evaluation: Evaluation) -> None:
    who = evaluation.created_by, evaluation.model.owner
    evaluation.jobs.add(lifecycle.submit(Evaluation.JOB_KIND, *who, whole=evaluation.id))


def _submit(evaluation: Evaluation) -> None:
    roles = Node.objects.present().filter(draining=False).values_list("roles", flat=True)
    workers = sum(NodeRole.WORKER in each for each in roles)
    worthwhile = math.ceil((evaluation.benchmark.size - evaluation.played) / FEWEST_TRIALS_EACH)
    evaluation.jobs.clear()
    for _ in range(max(1, min(workers, worthwhile))):
        add_job(evaluation)
