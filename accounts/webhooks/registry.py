"""Add, list and remove an owner's webhooks. Only its owners may, since a URL may hold a key."""

import base64
import secrets

from django.db import transaction
from django.db.models import QuerySet

from accounts import access, activity, encryption, outbound
from accounts.models import Actor, Owner, Role, User, Webhook
from rollyard import HubError

MOST_EACH = 10
SECRET_PREFIX = "whsec_"


def listed(actor: Actor, owner: Owner) -> QuerySet[Webhook]:
    access.require_role(actor, owner, Role.OWNER)
    return owner.webhooks.all()


def find(actor: Actor, owner: Owner, id: int) -> Webhook:
    if found := listed(actor, owner).filter(id=id).first():
        return found
    hint = f"/api/v1/owners/{owner}/webhooks lists those that it has."
    raise HubError(404, "unknown_webhook", f"{owner} has no webhook {id}.", hint)


def add(user: User, owner: Owner, url: str) -> tuple[Webhook, str]:
    """With the secret that signs its deliveries."""
    access.require_role(user, owner, Role.OWNER)
    address = outbound.parse(url, "Give one like https://example.com/hooks/rollyard.")
    outbound.require_allowed(str(address))
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(24)).decode()
    with transaction.atomic():
        owner.lock()
        if owner.webhooks.count() >= MOST_EACH:
            detail = f"An owner may have {MOST_EACH} webhooks."
            raise HubError(409, "too_many_webhooks", detail, "Remove one first.")
        made = owner.webhooks.create(
            origin=str(address.origin()),
            url_ciphertext=encryption.encrypt(str(address)),
            secret_ciphertext=encryption.encrypt(secret),
        )
        activity.record(user, "added a webhook to", made.origin, owner)
    return made, secret


@transaction.atomic
def remove(user: User, owner: Owner, id: int) -> None:
    owner.lock()
    found = find(user, owner, id)
    found.delete()
    activity.record(user, "removed the webhook to", found.origin, owner)
