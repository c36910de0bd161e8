"""A judge is never the model in training, or a model could learn to reward itself.

An environment cannot name a model that is `in_training`, and no user has its engine's key. What is
left to check is a model that a user adds or changes while a run is open.
"""

from django.db.models import Q
from django.dispatch import receiver

from environments.models import Release
from inference import addresses, lookup, registry
from inference.models import Model
from jobs.models import Job
from rollyard import HubError
from training.runs.models import Checkpoint, Run

_WAIT = "Use another model, or wait until the run has ended."


@receiver(registry.model_saved)
def require_apart(model: Model, **signalled: object) -> None:
    """In the transaction that stores it."""
    engines = Model.objects.filter(training_run__job__status=Job.Status.RUNNING)
    if any(addresses.same_server(model.url, url) for url in engines.values_list("url", flat=True)):
        detail = "That is the address of a training run's engine, whose weights keep changing."
        raise HubError(409, "in_training", detail, "Register one of its checkpoints instead.")
    registered = Checkpoint.objects.filter(
        Q(model=model) | Q(model__served_as=model.served_as),
        model__retired_at=None,
        run__job__status__in=Job.OPEN,
    )
    for checkpoint in registered.select_related("model", "run"):
        assert checkpoint.model
        if any(_is_same(judge, checkpoint.model) for judge in _called_in(checkpoint.run)):
            detail = "An open training run would be judged, or answered, by its own checkpoint."
            raise HubError(409, "in_training", detail, _WAIT)


def _called_in(run: Run) -> list[Model]:
    releases = {*run.releases.all(), *(each.release for each in run.benchmarks.all())}
    return [model for release in releases for model in _called_by(release)]


def _called_by(release: Release) -> list[Model]:
    manifest, found = release.manifest, []
    for name in {*manifest.verifier.judges, *manifest.harness.models.values()}:
        try:
            found.append(lookup.find_owned(release.environment.owner, name))
        except HubError:
            continue
    return found


def _is_same(one: Model, other: Model) -> bool:
    return one.served_as == other.served_as and addresses.same_server(one.url, other.url)
