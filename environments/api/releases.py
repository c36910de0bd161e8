from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from environments import lookup
from environments.api.serializers import ReleaseSerializer
from environments.lookup import Reference


@api_view(["GET"])
@permission_classes([AllowAny])
def release(request: Request, owner: str, name: str, version: str) -> Response:
    found = lookup.find_release(request.user, Reference.parse(f"{owner}/{name}@{version}"))
    return Response(ReleaseSerializer(found).data)
