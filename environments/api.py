from pathlib import Path
from typing import Any, cast

from django.db.models import QuerySet
from rest_framework import generics, serializers
from rest_framework.decorators import api_view, parser_classes, permission_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from accounts.models import User
from environments import lookup, publishing, taskfiles
from environments.lookup import Reference
from environments.models import Environment, Release
from rollyard import HubError


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    environment = serializers.StringRelatedField[Environment]()
    error = serializers.CharField(source="job.error")
    build = serializers.SlugRelatedField[Any](slug_field="digest", read_only=True)
    manifest = serializers.JSONField(source="manifest_data")
    variants = serializers.JSONField(source="variants_data")
    page = serializers.CharField(source="get_absolute_url")

    class Meta:
        model = Release
        fields = [
            *("environment", "version", "status", "error", "job", "digest", "size", "build"),
            *("manifest", "variants", "page", "created_at"),
        ]


class EnvironmentSerializer(serializers.ModelSerializer[Environment]):
    environment = serializers.CharField(source="__str__")
    owner = serializers.StringRelatedField[Any]()
    latest = serializers.SlugRelatedField[Release](slug_field="version", read_only=True)

    class Meta:
        model = Environment
        fields = ["environment", "owner", "name", "private", "latest", "created_at"]


class Upload(serializers.Serializer[None]):
    file = serializers.FileField()
    name = serializers.CharField(default="", allow_blank=True)
    version = serializers.CharField(default="", allow_blank=True)
    private = serializers.BooleanField(default=False)


class TaskQuery(serializers.Serializer[None]):
    variant = serializers.CharField(default=None)
    split = serializers.CharField(default=None)
    start = serializers.IntegerField(min_value=0, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100)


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


@api_view(["GET"])
@permission_classes([AllowAny])
def release(request: Request, owner: str, name: str, version: str) -> Response:
    found = lookup.find_release(request.user, Reference.parse(f"{owner}/{name}@{version}"))
    return Response(ReleaseSerializer(found).data)


@api_view(["GET"])
def tasks(request: Request, owner: str, name: str) -> Response:
    serializer = TaskQuery(data=request.query_params)
    serializer.is_valid(raise_exception=True)
    query = serializer.validated_data
    found = lookup.find_ready_release(request.user, Reference.parse(f"{owner}/{name}"))
    variant = lookup.find_variant(found, query["variant"])
    split = lookup.find_split(variant, query["split"] or variant.splits[0].name)
    if not split.listed:
        detail = f"The split {split.name!r} makes its tasks by index, and has no list."
        raise HubError(400, "index_only", detail, "Ask the ORS route task_range for them.")
    page = range(split.count)[query["start"] :][: query["limit"]]
    specs = taskfiles.read(Path(found.task_file.path), variant.name, split.name, page)
    following = replace_query_param(request.build_absolute_uri(), "start", page.stop)
    return Response(
        {
            "results": [
                {"split": split.name, "index": index, "task": spec}
                for index, spec in zip(page, specs, strict=True)
            ],
            "next": following if page.stop < split.count else None,
        }
    )


@api_view(["POST"])
@parser_classes([MultiPartParser])
def publish(request: Request) -> Response:
    upload = Upload(data=request.data)
    upload.is_valid(raise_exception=True)
    fields = upload.validated_data
    published = publishing.publish(cast(User, request.user), fields.pop("file"), **fields)
    return Response(ReleaseSerializer(published).data, status=201)
