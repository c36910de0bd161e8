"""The models that stand for a run's weights. The hub alone changes them."""

import re

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts import encryption
from inference import families
from inference.models import Model
from training.runs.bases import Base
from training.runs.models import Run

# While it has no engine. No name under `.invalid` resolves.
NOWHERE = "http://engine.invalid/v1"
SECONDS_A_CALL = 1800
MOST_AT_ONCE = 256


def label(run: Run, given_name: str) -> str:
    """What its models' names begin with. The usual name could give a private environment away."""
    words = _words(given_name) or _words(run.base.rpartition("/")[2]) or "run"
    return f"{words[:32].rstrip('-')}-{run.id.hex[:6]}"


def make(run: Run, steps: int | None = None) -> Model:
    """For the weights in training, or for those after so many steps."""
    return Model.objects.create(
        owner=run.owner,
        created_by=run.created_by,
        name=_free(run, run.label if steps is None else run.label_after(steps)),
        url=NOWHERE,
        served_as=run.base,
        api=Model.Api.TOKENS,
        tokenizer=Base(run.base, run.revision).tokenizer,
        family=families.guess(run.base),
        concurrency=min(run.plan.batch_size * run.plan.group_size, MOST_AT_ONCE),
        timeout=SECONDS_A_CALL,
        in_training=True,
    )


def point(run: Run, url: str, key: str) -> None:
    """At the engine of an attempt that is starting."""
    own = Model.objects.filter(training_run=run)
    own.update(url=url, ciphertext=encryption.encrypt(key), retired_at=None)


def serve(run: Run, weights: str) -> None:
    Model.objects.filter(training_run=run).update(served_as=weights)


def share_engine(run: Run, model: Model, weights: str) -> None:
    """Have a model of evaluated weights call the run's engine of today."""
    own = Model.objects.get(training_run=run)
    model.name = _free(run, model.name, but=model)
    model.url, model.ciphertext = own.url, own.ciphertext
    model.served_as, model.retired_at = weights, None
    model.concurrency = max(own.concurrency, 64)
    model.save()


def retire(models: QuerySet[Model]) -> None:
    """One that a user has registered is theirs."""
    serving = models.filter(in_training=True, retired_at=None)
    serving.update(retired_at=timezone.now(), url=NOWHERE, ciphertext="")


def _free(run: Run, name: str, but: Model | None = None) -> str:
    others = Model.objects.in_use().filter(~Q(id=but.id) if but else Q(), owner=run.owner)
    taken = set(others.filter(name__startswith=name).values_list("name", flat=True))
    tries = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 2)))
    return next(each for each in tries if each not in taken)


def _words(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))
