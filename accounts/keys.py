"""The random keys of tokens and invitations, and the hashes that are stored in their place."""

import hashlib
import secrets


def new() -> str:
    return secrets.token_urlsafe(32)


def digest(key: str) -> str:
    # A key has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
