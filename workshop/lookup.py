from uuid import UUID

from accounts.models import Actor
from rollyard import HubError
from workshop.models import Run, RunQuerySet


def visible(actor: Actor) -> RunQuerySet:
    joined = "release__environment__owner", "result__environment__owner"
    runs = Run.objects.visible_to(actor).defer("material")
    return runs.select_related("owner", "job__created_by", "model__owner", *joined)


def find(actor: Actor, id: UUID) -> Run:
    if found := visible(actor).filter(id=id).first():
        return found
    hint = "Check the id, and that you are a writer of its owner."
    raise HubError(404, "unknown_run", f"There is no workshop run {id} for you.", hint)
