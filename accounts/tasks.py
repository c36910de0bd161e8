from datetime import timedelta

from celery import shared_task
from django.contrib.sessions.models import Session
from django.utils import timezone

from accounts.models import Delivery, Invitation, Notification, Token
from accounts.webhooks import delivering

# An expired token stays listed a while, so that its user can see why a program was refused.
LISTED_AFTER_EXPIRY = timedelta(days=7)
NEWS_KEPT = timedelta(days=90)
MOST_ROWS = 1000


@shared_task
def deliver() -> None:
    delivering.deliver_due()


@shared_task
def sweep() -> None:
    """Clear what has expired, in transactions too short to hold up the journal."""
    now = timezone.now()
    for expired in (
        Token.objects.filter(internal=True, expires_at__lt=now),
        Token.objects.filter(expires_at__lt=now - LISTED_AFTER_EXPIRY),
        Invitation.objects.filter(expires_at__lt=now),
        Session.objects.filter(expire_date__lt=now),
        Notification.objects.filter(created_at__lt=now - NEWS_KEPT),
        Delivery.objects.filter(created_at__lt=now - NEWS_KEPT),
    ):
        while ids := list(expired.values_list("pk", flat=True)[:MOST_ROWS]):
            expired.filter(pk__in=ids).delete()
