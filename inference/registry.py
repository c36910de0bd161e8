"""Add, change and retire an owner's models."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from accounts import access, activity, encryption, outbound, owners
from accounts.models import Owner, Role, User
from accounts.names import normalise, validate_name
from inference import addresses, families
from inference.models import Model
from rollyard import HubError

MOST = 1000

# Sent with `model`, in the transaction that adds or changes it. A receiver may raise `HubError`.
model_saved = Signal()


def add(user: User, name: str, url: str, **fields: Any) -> Model:
    store(user, model := drafted(user, name, url, **fields))
    return model


def drafted(user: User, name: str, url: str, *, key: str = "", **fields: Any) -> Model:
    owner, typed = _split(user, name)
    model = Model(owner=owner, name=normalise(typed), url=_usable(url), created_by=user, **fields)
    model.ciphertext = key and encryption.encrypt(key)
    model.served_as = model.served_as or typed
    model.family = model.family or families.guess(model.served_as) or families.guess(typed)
    _require_both_prices(model)
    return model


@transaction.atomic
def store(user: User, model: Model) -> None:
    model.owner.lock()
    _require_room(model)
    model.save()
    model_saved.send(Model, model=model)
    activity.record(user, "added the model", model, model.owner, model.url)


def change(user: User, model: Model, **fields: Any) -> Model:
    """A `key` that is left out stays, and an empty one is removed."""
    access.require_role(user, model.owner, Role.WRITER)
    if fields.get("url", model.url) != model.url:
        fields["url"] = _usable(fields["url"])
    else:
        fields.pop("url", None)
    with transaction.atomic():
        model = _locked(model)
        wanted = _with_consequences(model, fields)
        changed = [name for name, value in wanted.items() if getattr(model, name) != value]
        for name in changed:
            setattr(model, name, wanted[name])
        _require_both_prices(model)
        if changed:
            model.save(update_fields=changed)
            model_saved.send(Model, model=model)
            detail = ", ".join(changed).replace("ciphertext", "key")
            activity.record(user, "changed the model", model, model.owner, detail)
    return model


@transaction.atomic
def retire(user: User, model: Model) -> None:
    """The row stays, for its evaluations."""
    access.require_role(user, model.owner, Role.WRITER)
    model = _locked(model)
    model.retired_at, model.ciphertext = timezone.now(), ""
    model.save(update_fields=["retired_at", "ciphertext"])
    activity.record(user, "removed the model", model, model.owner)


def _split(user: User, name: str) -> tuple[Owner, str]:
    owner_name, _, typed = name.rpartition("/")
    try:
        owner = owners.find(user, normalise(owner_name) or user.username)
        validate_name(normalise(typed))
    except HubError as error:
        hint = "What stands before a slash is the owner. The endpoint's own id is `served_as`."
        raise HubError(404, error.code, error.detail, hint) from None
    except ValidationError as error:
        hint = "Choose one like my-model. The endpoint's own id is `served_as`."
        raise HubError(422, "invalid", error.messages[0], hint) from None
    access.require_role(user, owner, Role.WRITER)
    return owner, typed.strip()


def _usable(text: str) -> str:
    if len(url := addresses.tidied(text)) > 500:
        raise HubError(422, "invalid", "`url`: It is too long.", "It may have 500 characters.")
    outbound.require_allowed(url)
    return url


def _locked(model: Model) -> Model:
    model.owner.lock()
    if not (fresh := Model.objects.in_use().select_related("owner").filter(id=model.id).first()):
        raise HubError(404, "unknown_model", f"{model} has been removed.", "Add it again.")
    if fresh.in_training:
        detail = f"{model} stands for a training run's weights, so only the hub changes it."
        raise HubError(409, "in_training", detail, "It is removed when the run no longer needs it.")
    return fresh


def _with_consequences(model: Model, fields: dict[str, Any]) -> dict[str, Any]:
    wanted = {name: value for name, value in fields.items() if name != "key"}
    if "key" in fields:
        wanted["ciphertext"] = fields["key"] and encryption.encrypt(fields["key"])
    elif model.ciphertext and not addresses.same_origin(model.url, fields.get("url", model.url)):
        # Or any writer could read the key, by pointing the model at a server of their own.
        detail = "The stored key is not sent to another host, port or scheme."
        raise HubError(422, "key_needed", detail, "Give the key again, or an empty one for none.")
    served_as = wanted["served_as"] = fields.get("served_as", model.served_as) or model.name
    was_guessed = model.family == families.guess(model.served_as)
    if fields.get("family") == "" or ("family" not in fields and was_guessed):
        wanted["family"] = families.guess(served_as)
    return wanted


def _require_both_prices(model: Model) -> None:
    if (model.input_price is None) != (model.output_price is None):
        detail = "With one price alone, every cost would be too low."
        raise HubError(422, "invalid", detail, "Give both prices, or neither. One may be 0.")


def _require_room(model: Model) -> None:
    others = Model.objects.in_use().filter(owner=model.owner)
    if others.filter(name=model.name).exists():
        hint = "Change or remove that one, or choose another name."
        raise HubError(409, "name_taken", f"There is a model {model} already.", hint)
    if others.count() >= MOST:
        detail = f"An owner has {MOST:,} models at most."
        raise HubError(409, "too_many_models", detail, "Remove one that it no longer needs.")
