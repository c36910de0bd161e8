"""Issue API tokens, and find out whose they are."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from accounts.models import Scope, Token, User
from rollyard import HubError

PREFIX = "ry_"


def issue(
    user: User,
    name: str,
    scopes: Iterable[str] = Scope.values,
    lifetime: timedelta | None = None,
    *,
    internal: bool = False,
) -> str:
    key = PREFIX + secrets.token_urlsafe(32)
    user.tokens.create(
        name=name,
        digest=_digest(key),
        prefix=key[:9],
        scopes=list(scopes),
        expires_at=timezone.now() + lifetime if lifetime else None,
        internal=internal,
    )
    return key


def key_from(authorization: str, api_key: str) -> str:
    """The key in a request's `Authorization` or `X-API-Key` header, or an empty string."""
    scheme, _, key = authorization.partition(" ")
    return key.strip() if scheme.lower() == "bearer" else api_key.strip()


def holder(key: str) -> User | None:
    """The token's user, with no more scopes than it has."""
    tokens = Token.objects.filter(digest=_digest(key), user__is_active=True)
    token = tokens.select_related("user__owner").first()
    if token is None or (token.expires_at and token.expires_at <= timezone.now()):
        return None
    token.user.scopes = frozenset(token.scopes)
    return token.user


def unauthenticated(key: str) -> HubError:
    return HubError(
        401,
        "unauthenticated",
        "This token is not valid on this hub, or has expired."
        if key
        else "The request has no token.",
        "Make one at /accounts/tokens/, and send it as 'Authorization: Bearer' or 'X-API-Key'.",
    )


def _digest(key: str) -> str:
    # A key has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
