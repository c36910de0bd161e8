"""Engines that the hub starts itself, on addresses that it would not call for a user.

Such an engine's key is also the hub's permit to call it, since it is signed for that one URL. No
user can read the key or make one, so none can take the permit to another address.
"""

import secrets

from django.core.signing import Signer
from django.utils.crypto import constant_time_compare

PREFIX = "rollyard-engine-"


def new_key(url: str) -> str:
    return _key(url, secrets.token_hex(24))


def is_permit(key: str, url: str) -> bool:
    if not key.startswith(PREFIX):
        return False
    return constant_time_compare(key, _key(url, key.removeprefix(PREFIX).partition(".")[0]))


def _key(url: str, nonce: str) -> str:
    return f"{PREFIX}{nonce}.{Signer(salt=__name__).signature(f'{nonce} {url}')}"
