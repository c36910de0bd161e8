"""One try at each of some deliveries, signed in the manner of Standard Webhooks."""

from __future__ import annotations

import asyncio
import base64
import errno
import hmac
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from accounts import encryption, outbound
from accounts.models import Delivery
from accounts.webhooks.registry import SECRET_PREFIX

if TYPE_CHECKING:
    import aiohttp

SECONDS = 10


class Answer(NamedTuple):
    """In the hub's words. A reply's body is never read, so a webhook cannot fetch anything."""

    is_accepted: bool
    said: str


def send(deliveries: Sequence[Delivery]) -> list[Answer]:
    """All at once, so that a receiver which hangs holds up no other."""

    async def send_all() -> list[Answer]:
        async with outbound.new_session() as session:
            return await asyncio.gather(*(_try(session, each) for each in deliveries))

    return asyncio.run(send_all())


async def _try(session: aiohttp.ClientSession, delivery: Delivery) -> Answer:
    import aiohttp

    try:
        status = await asyncio.wait_for(_post(session, delivery), SECONDS)
    except encryption.Undecryptable:
        return Answer(False, "The hub's secret key has changed. Add the webhook again.")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return Answer(False, _unanswered(delivery, error))
    return Answer(200 <= status < 300, f"It answered {status}.")


async def _post(session: aiohttp.ClientSession, delivery: Delivery) -> int:
    url = encryption.decrypt(delivery.webhook.url_ciphertext)
    body, headers = delivery.body.encode(), _signed(delivery)
    async with session.post(url, data=body, headers=headers, allow_redirects=False) as response:
        return response.status


def _signed(delivery: Delivery) -> dict[str, str]:
    secret = encryption.decrypt(delivery.webhook.secret_ciphertext)
    key, now = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), int(time.time())
    signature = hmac.digest(key, f"{delivery.id}.{now}.{delivery.body}".encode(), "sha256")
    return {
        "Webhook-Id": str(delivery.id),
        "Webhook-Timestamp": str(now),
        "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _unanswered(delivery: Delivery, error: Exception) -> str:
    import aiohttp

    match error:
        case TimeoutError():
            return f"It did not answer in {SECONDS} s."
        case aiohttp.ClientSSLError():
            return "TLS failed. The hub may not trust its certificate."
        case aiohttp.ClientConnectorDNSError():
            return "Its host name could not be resolved."
        case aiohttp.ClientConnectorError(errno=errno.EACCES):
            return f"{outbound.refusal(delivery.webhook.origin)} {outbound.HOW_TO_ALLOW}"
        case aiohttp.ClientConnectorError():
            return "It could not be reached."
    return "It gave no valid answer."
