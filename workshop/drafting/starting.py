"""Check what a draft is asked, before anything is spent on it."""

from accounts.models import User
from environments.uploads import slots
from inference import lookup as models
from rollyard import HubError
from workshop import starting
from workshop.drafting.requests import NewDraft
from workshop.models import Run


def start(user: User, wanted: NewDraft) -> Run:
    prefix, _, bare = wanted.name.rpartition("/")
    owner = slots.writable_owner(user, prefix)
    name = slots.valid_name(bare) if bare else ""
    if owner.environments.filter(name=name).exists():
        detail = f"{owner}/{name} exists, and a draft is always a new environment."
        raise HubError(409, "name_taken", detail, "Give another name, or none.")
    model = models.find_to_call(user, wanted.model)
    if wanted.weak:
        wanted.weak, wanted.strong = (
            str(models.find_to_call(user, n)) for n in (wanted.weak, wanted.strong)
        )
        if wanted.weak == wanted.strong:
            detail = f"{wanted.weak} is named as both the weak and the strong model."
            raise HubError(422, "invalid", detail, "Name two, or neither.")
    wanted.name, wanted.model = f"{owner}/{name}", str(model)
    return starting.start(user, owner, Run.Kind.DRAFTING, wanted, model)
