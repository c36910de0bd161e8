from django_filters.utils import translate_validation
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from episodes import representations
from episodes.filters import EpisodeFilter
from episodes.models import Episode


@api_view(["GET"])
def episodes(request: Request) -> Response:
    visible = Episode.objects.visible_to(request.user).for_display()
    chosen = EpisodeFilter(request.query_params, visible)
    if not chosen.is_valid():
        raise translate_validation(chosen.errors)
    assert api_settings.DEFAULT_PAGINATION_CLASS
    paginator = api_settings.DEFAULT_PAGINATION_CLASS()  # type: ignore[operator]
    page = paginator.paginate_queryset(chosen.qs, request)
    response: Response = paginator.get_paginated_response(list(map(representations.episode, page)))
    return response
