from django.urls import URLPattern, URLResolver, path

from accounts.api import notifications as calls
from accounts.views import notifications as views

api: list[URLPattern | URLResolver] = [
    path("notifications", calls.NotificationList.as_view()),
    path("notifications/read", calls.mark_read),
    path("owners/<slug:owner>/webhooks", calls.WebhookList.as_view()),
    path("owners/<slug:owner>/webhooks/<int:id>", calls.remove_webhook),
    path("owners/<slug:owner>/webhooks/<int:id>/deliveries", calls.DeliveryList.as_view()),
    path("owners/<slug:owner>/webhooks/<int:id>/test", calls.send_test),
]

pages: list[URLPattern | URLResolver] = [
    path("accounts/notifications/", views.notification_list, name="notifications"),
    path("orgs/<slug:owner>/webhooks/", views.webhook_list, name="webhooks"),
    path("orgs/<slug:owner>/webhooks/<int:id>/test/", views.send_test, name="test-webhook"),
    path(
        "orgs/<slug:owner>/webhooks/<int:id>/remove/", views.remove_webhook, name="remove-webhook"
    ),
]
