"""From a model's name to the model, or to an error that helps."""

from accounts import confinements
from accounts.models import Actor, Owner, User
from accounts.names import normalise
from inference.models import Model, ModelQuerySet
from rollyard import HubError


def find(actor: Actor, name: str) -> Model:
    """`owner/name`, or a bare name for the caller's own."""
    own = actor.username if isinstance(actor, User) else ""
    return _among(Model.objects.visible_to(actor), name, own)


def find_to_call(user: User, name: str) -> Model:
    if (model := find(user, name)).in_training and not user.token_job:
        detail = f"{model} stands for a training run's weights, which only that run may call."
        raise HubError(409, "in_training", detail, "Register one of its checkpoints instead.")
    if user.confinement and model.id != user.confinement.model:
        raise confinements.refusal(f"call {model}")
    return model


def find_owned(owner: Owner, name: str) -> Model:
    """For an environment, which may call its owner's models and no others."""
    if (model := _among(Model.objects.filter(owner=owner), name, owner.name)).in_training:
        detail = f"{model} is in training, so it never judges, and no environment calls it."
        raise HubError(409, "in_training", detail, "Name a model whose weights stay as they are.")
    return model


def _among(models: ModelQuerySet, text: str, default_owner: str) -> Model:
    owner, _, name = map(normalise, text[:300].replace("\0", "").rpartition("/"))
    named = models.filter(owner__name=owner or default_owner, name=name, retired_at=None)
    if model := named.select_related("owner").first():
        return model
    detail = f"There is no model {f'{owner or default_owner}/{name}'!r}."
    raise HubError(404, "unknown_model", detail, "Register it with `rollyard model add`.")
