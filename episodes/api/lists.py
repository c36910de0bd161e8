from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.parsing import parse
from episodes.exports import records
from episodes.finding.selections import NEWEST, Position
from episodes.showing import listing
from episodes.showing.filters import EpisodeFilter


class PageQuery(serializers.Serializer[None]):
    limit = serializers.IntegerField(min_value=1, default=paging.USUAL_PAGE)
    cursor = serializers.CharField(default=str(NEWEST))

    def validate_cursor(self, cursor: str) -> Position:
        try:
            return Position.parse(cursor)
        except ValueError:
            raise paging.bad_cursor() from None


@api_view(["GET"])
@permission_classes([AllowAny])
def episodes(request: Request) -> Response:
    selection = EpisodeFilter(request.query_params).selection(request.user)
    query = parse(PageQuery, request.query_params)
    size = min(query["limit"], paging.LARGEST_PAGE)
    page = listing.page(selection, query["cursor"], size)
    following = paging.link(request, "cursor", page.cursor) if page.next else None
    listed = paging.page(map(records.summary, page.episodes), following)
    return Response(listed | {"partial": page.is_partial})
