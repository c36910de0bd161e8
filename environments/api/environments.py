from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from environments import lookup
from environments.api.serializers import EnvironmentSerializer, ReleaseSerializer
from environments.lookup import Reference
from environments.models import Environment


class EnvironmentList(generics.ListAPIView[Environment]):
    serializer_class = EnvironmentSerializer
    permission_classes = [AllowAny]

    def get_queryset(self) -> QuerySet[Environment]:
        return Environment.objects.visible_to(self.request.user).select_related("owner", "latest")


@api_view(["GET"])
@permission_classes([AllowAny])
def environment(request: Request, owner: str, name: str) -> Response:
    found = lookup.find_environment(request.user, Reference.parse(f"{owner}/{name}"))
    releases = found.releases.visible_to(request.user).select_related("job", "build")
    listed = ReleaseSerializer(releases, many=True).data
    return Response({**EnvironmentSerializer(found).data, "releases": listed})
