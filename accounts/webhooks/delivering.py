"""Deliveries wait in the database, and are tried until one is accepted or the tries run out."""

import json
from collections.abc import Mapping
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from accounts.models import Delivery, Owner, Webhook
from accounts.webhooks import sending
from accounts.webhooks.sending import Answer

# After each try that fails.
RESTS = [timedelta(seconds=seconds) for seconds in (5, 60, 300, 1800, 7200, 21_600, 43_200)]
# A try whose worker died is made again after this.
CLAIM = timedelta(seconds=6 * sending.SECONDS)
MOST_AT_ONCE = 50


def queue(owner: Owner, event: str, content: Mapping[str, object]) -> None:
    """Call inside the transaction that makes the change."""
    drafts = [_draft(webhook, event, content) for webhook in owner.webhooks.all()]
    for draft in drafts:
        draft.due_at = timezone.now()
    if Delivery.objects.bulk_create(drafts):
        transaction.on_commit(_wake, robust=True)


def deliver_due() -> None:
    due = Delivery.objects.filter(due_at__lte=timezone.now()).select_related("webhook")
    if claimed := [each for each in due.order_by("due_at")[:MOST_AT_ONCE] if _claim(each)]:
        for delivery, answer in zip(claimed, sending.send(claimed), strict=True):
            _record(delivery, answer, RESTS[delivery.tries - 1 :])


def send_test(webhook: Webhook) -> Delivery:
    """Now, and only once: whoever asked is waiting for the answer."""
    text = f"This is a test of a webhook of {webhook.owner}."
    delivery = _draft(webhook, "test", {"text": text, "url": None, "data": {}})
    delivery.tries = 1
    delivery.save()
    (answer,) = sending.send([delivery])
    _record(delivery, answer, [])
    return delivery


def _draft(webhook: Webhook, event: str, content: Mapping[str, object]) -> Delivery:
    head = {"type": event, "timestamp": timezone.now().isoformat(), "owner": webhook.owner.name}
    return Delivery(webhook=webhook, event=event, body=json.dumps({**head, **content}))


def _claim(delivery: Delivery) -> bool:
    """Of two sweeps that overlap, one gets it."""
    untried = Delivery.objects.filter(id=delivery.id, tries=delivery.tries)
    delivery.tries += 1
    return bool(untried.update(tries=F("tries") + 1, due_at=timezone.now() + CLAIM))


def _record(delivery: Delivery, answer: Answer, rests: list[timedelta]) -> None:
    now = timezone.now()
    delivery.answer, delivery.delivered_at = answer.said, now if answer.is_accepted else None
    delivery.due_at = now + rests[0] if rests and not answer.is_accepted else None
    Delivery.objects.filter(id=delivery.id).update(
        answer=delivery.answer, delivered_at=delivery.delivered_at, due_at=delivery.due_at
    )


def _wake() -> None:
    """A sweep gets to them anyway, a few seconds later."""
    current_app.send_task("accounts.tasks.deliver", queue="sweeps")
