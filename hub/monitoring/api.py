from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts import access, paging, tokens
from hub import fleet
from hub.monitoring import draining, keys, overview
from rollyard import HubError


class WatcherAuthentication(BaseAuthentication):
    """A token from the settings is nobody's."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, str] | None:
        headers = request.headers
        key = tokens.key_from(headers.get("Authorization", ""), headers.get("X-API-Key", ""))
        return (AnonymousUser(), key) if keys.is_a_watcher(key) else None


class IsKnown(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return bool(request.auth or request.user.is_authenticated)


class NodesView(APIView):
    authentication_classes = [WatcherAuthentication, *APIView.authentication_classes]
    permission_classes = [IsKnown]


class NodeList(NodesView):
    def get(self, request: Request) -> Response:
        if not request.auth:
            keys.require_watcher(request.user)
        now = overview.take()
        facts = {
            **paging.page(node._asdict() for node in now.nodes),
            "advice": now.advice._asdict(),
            "jobs": now.jobs._asdict(),
            "services": [
                {"service": each.service, "kind": each.kind, "up": each.up, "problem": each.problem}
                for each in now.services
            ],
            "queues": [{"name": name, "depth": depth} for name, depth in now.queues.items()],
        }
        return Response(facts)


class Draining(NodesView):
    draining = True

    def post(self, request: Request, node: str) -> Response:
        if not request.auth:
            access.require_operator(request.user)
        elif not keys.is_the_autoscaler(str(request.auth)):
            hint = "Send ROLLYARD_AUTOSCALER_TOKEN."
            raise HubError(403, "forbidden", "The token for metrics only reads.", hint)
        draining.change(node, self.draining, request.user.get_username() or "the autoscaler")
        return Response(fleet.standing(node)._asdict())
