"""Issue API tokens, and find out whose they are."""

from collections.abc import Iterable
from datetime import timedelta
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import access, activity, keys
from accounts.confinements import Confinement
from accounts.models import Scope, Token, User
from rollyard import HubError

PREFIX = "ry_"
MOST_DAYS = 3650


def issue(
    user: User,
    name: str,
    scopes: Iterable[str] = Scope.values,
    lifetime: timedelta | None = None,
    *,
    internal: bool = False,
    job: UUID | None = None,
    confinement: Confinement | None = None,
) -> str:
    """A token that is made with another has no scope that it lacks, and does not outlive it."""
    granted = sorted(set(map(Scope, scopes)), key=Scope.values.index)
    for scope in granted:
        access.require_scope(user, scope)
    ends = [user.token_expires_at, timezone.now() + lifetime if lifetime else None]
    key = PREFIX + keys.new()
    with transaction.atomic():
        token = user.tokens.create(
            name=name,
            digest=keys.digest(key),
            prefix=key[:9],
            scopes=[scope.value for scope in granted],
            expires_at=min(filter(None, ends), default=None),
            internal=internal,
            job=job,
            confinement=msgspec.to_builtins(confinement),
        )
        if not internal:
            activity.record(user, "made the token", token, user.owner, ", ".join(granted))
    return key


def listed(user: User) -> QuerySet[Token]:
    return user.tokens.filter(internal=False)


@transaction.atomic
def revoke(by: User | None, token: Token) -> None:
    activity.record(by, "revoked the token", token, token.user.owner)
    token.delete()


def key_from(authorization: str, api_key: str) -> str:
    """The key in a request's `Authorization` or `X-API-Key` header, or an empty string."""
    scheme, _, key = authorization.partition(" ")
    return key.strip() if scheme.lower() == "bearer" else api_key.strip()


def holder(key: str) -> User | None:
    """The token's user, with no more scopes than it has."""
    tokens = Token.objects.filter(digest=keys.digest(key), user__is_active=True)
    token = tokens.select_related("user__owner").first()
    if token is None or token.has_expired:
        return None
    token.user.scopes = frozenset(token.scopes)
    token.user.token_expires_at, token.user.token_job = token.expires_at, token.job
    token.user.confinement = token.confinement and msgspec.convert(token.confinement, Confinement)
    return token.user


def admitted(user: User, method: str, path: str) -> User:
    """Every door asks, once it knows a token's holder."""
    if user.confinement:
        user.confinement.require(method, path)
    return user


def unauthenticated(key: str) -> HubError:
    return HubError(
        401,
        "unauthenticated",
        "This token is not valid on this hub, or has expired."
        if key
        else "The request has no token.",
        "Make one at /accounts/tokens/, and send it as 'Authorization: Bearer' or 'X-API-Key'.",
    )
