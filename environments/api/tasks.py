from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from environments import browsing, lookup
from environments.lookup import Reference


class TaskQuery(serializers.Serializer[None]):
    variant = serializers.CharField(default=None)
    split = serializers.CharField(default=None)
    start = serializers.IntegerField(min_value=0, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100)


@api_view(["GET"])
@permission_classes([AllowAny])
def tasks(request: Request, owner: str, name: str) -> Response:
    serializer = TaskQuery(data=request.query_params)
    serializer.is_valid(raise_exception=True)
    query = serializer.validated_data
    found = lookup.find_ready_release(request.user, Reference.parse(f"{owner}/{name}"))
    variant = lookup.find_variant(found, query["variant"])
    split = browsing.find_split(found, variant, query["split"])
    shown = browsing.page(request.user, found, variant, split, query["start"], query["limit"])
    stop = query["start"] + query["limit"]
    following = replace_query_param(request.build_absolute_uri(), "start", stop)
    return Response(
        {
            "results": [{"split": t.split, "index": t.position, "task": t.task} for t in shown],
            "next": following if stop < split.count else None,
        }
    )
