"""Issue API tokens, and find out whose they are."""

import hashlib
import secrets

from accounts.models import Token, User
from rollyard import HubError

PREFIX = "ry_"


def issue(user: User, name: str) -> str:
    key = PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(user=user, name=name, digest=_digest(key), prefix=key[:9])
    return key


def key_from(authorization: str, api_key: str) -> str:
    """The key in a request's `Authorization` or `X-API-Key` header, or an empty string."""
    scheme, _, key = authorization.partition(" ")
    return key.strip() if scheme.lower() == "bearer" else api_key.strip()


def holder(key: str) -> User | None:
    return User.objects.filter(tokens__digest=_digest(key), is_active=True).first()


def unauthenticated(key: str) -> HubError:
    return HubError(
        401,
        "unauthenticated",
        "This token is not valid on this hub." if key else "The request has no token.",
        "Make one at /accounts/tokens/, and send it as 'Authorization: Bearer' or 'X-API-Key'.",
    )


def _digest(key: str) -> str:
    # A key has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
