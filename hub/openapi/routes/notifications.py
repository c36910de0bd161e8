from accounts.api import notifications as shapes
from hub.openapi.operations import Operation, Record, Section, page
from hub.openapi.routes.accounts import NUMBER
from hub.openapi.routes.paging import Paged

WEBHOOKS = "/api/v1/owners/{owner}/webhooks"

SECTION = Section(
    "Notifications",
    "What an owner's writers are told, and the webhooks that are told the same.",
    [
        Operation(
            "GET /api/v1/notifications",
            "list_notifications",
            "List your notifications",
            query=[Paged],
            reply=page("Notification", shapes.NotificationSerializer),
        ),
        Operation(
            "POST /api/v1/notifications/read",
            "read_notifications",
            "Mark your notifications as read",
            status=204,
        ),
        Operation(
            f"GET {WEBHOOKS}",
            "list_webhooks",
            "List an owner's webhooks",
            query=[Paged],
            reply=page("Webhook", shapes.WebhookSerializer),
        ),
        Operation(
            f"POST {WEBHOOKS}",
            "add_webhook",
            "Add a webhook",
            "Its `secret` signs each delivery, and is shown once.",
            body=shapes.NewWebhook,
            example={"url": "https://example.com/hooks/rollyard"},
            status=201,
            reply=Record("AddedWebhook", shapes.WebhookSerializer, secret=str),
            others={409: "The owner has as many as it may."},
        ),
        Operation(
            f"DELETE {WEBHOOKS}/{{id}}",
            "remove_webhook",
            "Remove a webhook, and its deliveries",
            parameters=NUMBER,
            status=204,
        ),
        Operation(
            f"GET {WEBHOOKS}/{{id}}/deliveries",
            "list_deliveries",
            "List what was sent to a webhook",
            query=[Paged],
            parameters=NUMBER,
            reply=page("Delivery", shapes.DeliverySerializer),
        ),
        Operation(
            f"POST {WEBHOOKS}/{{id}}/test",
            "test_webhook",
            "Send a test, and wait for the answer",
            parameters=NUMBER,
            reply=shapes.DeliverySerializer,
        ),
    ],
)
