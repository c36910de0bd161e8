from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.paging import LARGEST_PAGE, USUAL_PAGE
from accounts.parsing import parse
from environments import flagged, lookup
from environments.browsing import listings
from environments.lookup import Reference


class TaskQuery(serializers.Serializer[None]):
    variant = serializers.CharField(default=None)
    split = serializers.CharField(default=None)
    start = serializers.IntegerField(min_value=0, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=LARGEST_PAGE, default=USUAL_PAGE)


@api_view(["GET"])
@permission_classes([AllowAny])
def tasks(request: Request, owner: str, name: str) -> Response:
    query = parse(TaskQuery, request.query_params)
    found = lookup.find_ready_release(request.user, Reference.parse(f"{owner}/{name}"))
    variant = lookup.find_variant(found, query["variant"])
    split = listings.find_split(found, variant, query["split"])
    shown = listings.page(request.user, found, variant, split, query["start"], query["limit"])
    stop = query["start"] + query["limit"]
    listed = range(split.count)[query["start"] :][: len(shown)]
    results = [{"split": t.split, "index": t.position, "task": t.task} for t in shown]
    page = paging.page(results, paging.next_start(request, stop, split.browsable or split.count))
    return Response(page | {"flagged": flagged.indexes(found, variant.name, split.name, listed)})
