from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from environments import lookup
from environments.api.serializers import EnvironmentSerializer, ReleaseSerializer
from environments.browsing import catalogue, queries
from environments.lookup import Reference
from environments.models import Environment


class ListingSerializer(EnvironmentSerializer):
    """With what a search looks at, all of it from the latest release."""

    description = serializers.CharField(source="latest.description", allow_null=True)
    format = serializers.CharField(source="latest.format", allow_null=True)
    task_type = serializers.CharField(source="latest.task_type", allow_null=True)
    tags = serializers.SerializerMethodField()
    model_written = serializers.SerializerMethodField()

    class Meta(EnvironmentSerializer.Meta):
        fields = [
            *EnvironmentSerializer.Meta.fields,
            *("description", "format", "task_type", "tags", "model_written"),
        ]

    def get_tags(self, environment: Environment) -> list[str]:
        return environment.latest.tags.split() if environment.latest else []

    def get_model_written(self, environment: Environment) -> bool:
        return bool(environment.latest and environment.latest.authorship_data)


class EnvironmentList(generics.ListAPIView[Environment]):
    serializer_class = ListingSerializer
    permission_classes = [AllowAny]

    def get_queryset(self) -> QuerySet[Environment]:
        visible = Environment.objects.visible_to(self.request.user)
        found = catalogue.matching(visible, queries.search(self.request.query_params))
        return found.select_related("owner", "latest").defer("latest__readme")


@api_view(["GET"])
@permission_classes([AllowAny])
def environment(request: Request, owner: str, name: str) -> Response:
    found = lookup.find_environment(request.user, Reference.parse(f"{owner}/{name}"))
    releases = found.releases.visible_to(request.user).select_related("job", "build")
    listed = ReleaseSerializer(releases, many=True, context={"request": request}).data
    return Response({**ListingSerializer(found).data, "releases": listed})
