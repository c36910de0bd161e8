"""What a caller may do: a token's scopes crossed with today's membership."""

from typing import Any

from django.db.models import QuerySet

from accounts.models import Actor, Membership, Owner, Role, Scope, User
from rollyard import HubError

_SCOPE_FOR = {Role.READER: Scope.READ, Role.WRITER: Scope.WRITE, Role.OWNER: Scope.ADMIN}


def owners(
    actor: Actor, role: Role = Role.READER, scope: Scope | None = None
) -> QuerySet[Membership, Any]:
    """The ids of the owners in which the actor may act in this role, as a subquery."""
    if isinstance(actor, User) and has_scope(actor, scope or _SCOPE_FOR[role]):
        return Membership.objects.filter(user=actor.id, role__gte=role).values("owner")
    return Membership.objects.none().values("owner")


def has_role(actor: Actor, owner_id: int, role: Role, scope: Scope | None = None) -> bool:
    return owners(actor, role, scope).filter(owner=owner_id).exists()


def require_role(actor: Actor, owner: Owner, role: Role, scope: Scope | None = None) -> None:
    """With the scope that goes with the role, unless another is given in its place."""
    require_scope(actor, scope or _SCOPE_FOR[role])
    if not has_role(actor, owner.id, role, scope):
        detail = f"This needs the role of {role.label} in {owner}."
        raise HubError(403, "forbidden", detail, "One of its owners can give you that.")


def has_scope(actor: Actor, scope: Scope) -> bool:
    """Every token may read, and one that may administer may write."""
    if not isinstance(actor, User):
        return False
    implied = scope == Scope.READ or (scope == Scope.WRITE and Scope.ADMIN in actor.scopes)
    return implied or scope in actor.scopes


def require_scope(actor: Actor, scope: Scope) -> None:
    if not isinstance(actor, User):
        raise HubError(403, "forbidden", "This needs you to log in.", "Log in, or send a token.")
    if not has_scope(actor, scope):
        detail = f"This needs a token with the scope {scope.value!r}."
        raise HubError(403, "insufficient_scope", detail, "Make one at /accounts/tokens/.")


def is_operator(actor: Actor) -> bool:
    return actor.is_superuser and has_scope(actor, Scope.ADMIN)


def require_operator(actor: Actor) -> None:
    require_scope(actor, Scope.ADMIN)
    if not is_operator(actor):
        detail = "Only the hub's operator may do this."
        raise HubError(403, "forbidden", detail, "Ask them to.")
