"""Notifications, and the webhooks that carry the same events."""

from typing import cast

from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import notifications, owners
from accounts.models import Delivery, Notification, User, Webhook
from accounts.parsing import parse
from accounts.webhooks import delivering, registry


class NotificationSerializer(serializers.ModelSerializer[Notification]):
    owner = serializers.CharField()

    class Meta:
        model = Notification
        fields = ["id", "owner", "event", "text", "page", "created_at", "read_at"]


class NewWebhook(serializers.Serializer[None]):
    url = serializers.CharField(max_length=2000)


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    class Meta:
        model = Webhook
        fields = ["id", "origin", "created_at"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    status = serializers.ChoiceField(["pending", "delivered", "failed"])

    class Meta:
        model = Delivery
        fields = [
            *("id", "event", "status", "tries", "answer", "body"),
            *("created_at", "due_at", "delivered_at"),
        ]


class NotificationList(generics.ListAPIView[Notification]):
    serializer_class = NotificationSerializer

    def get_queryset(self) -> QuerySet[Notification]:
        return notifications.listed(self.request.user).select_related("owner")


@api_view(["POST"])
def mark_read(request: Request) -> Response:
    notifications.mark_read(request.user)
    return Response(status=204)


class WebhookList(generics.ListAPIView[Webhook]):
    serializer_class = WebhookSerializer

    def get_queryset(self) -> QuerySet[Webhook]:
        user = self.request.user
        return registry.listed(user, owners.find(user, self.kwargs["owner"]))

    def post(self, request: Request, owner: str) -> Response:
        user, found = cast(User, request.user), owners.find(request.user, owner)
        made, secret = registry.add(user, found, **parse(NewWebhook, request.data))
        facts = {**self.get_serializer(made).data, "secret": secret}
        return Response(facts, 201, headers={"Cache-Control": "no-store"})


@api_view(["DELETE"])
def remove_webhook(request: Request, owner: str, id: int) -> Response:
    registry.remove(cast(User, request.user), owners.find(request.user, owner), id)
    return Response(status=204)


class DeliveryList(generics.ListAPIView[Delivery]):
    serializer_class = DeliverySerializer

    def get_queryset(self) -> QuerySet[Delivery]:
        return _webhook(self.request, **self.kwargs).deliveries.all()


@api_view(["POST"])
def send_test(request: Request, owner: str, id: int) -> Response:
    return Response(DeliverySerializer(delivering.send_test(_webhook(request, owner, id))).data)


def _webhook(request: Request, owner: str, id: int) -> Webhook:
    return registry.find(request.user, owners.find(request.user, owner), id)
