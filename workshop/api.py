from collections.abc import Callable
from typing import Any, cast
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings

from workshop import documents, lookup
from workshop.models import Run


@api_view(["GET"])
def run_list(request: Request) -> Response:
    return _page(request, lookup.visible(request.user), "-created_at", documents.of_run)


@api_view(["GET"])
def run(request: Request, id: UUID) -> Response:
    return shown(lookup.find(request.user, id))


@api_view(["GET"])
def round_list(request: Request, id: UUID) -> Response:
    return _page(request, lookup.find(request.user, id).rounds.all(), "id", documents.of_round)


def shown(run: Run, status: int = 200) -> Response:
    return Response(msgspec.to_builtins(documents.of_run(run)), status)


def _page(
    request: Request, rows: QuerySet[Any], ordering: str, show: Callable[[Any], object]
) -> Response:
    paginator = cast(Any, api_settings.DEFAULT_PAGINATION_CLASS)()
    paginator.ordering = ordering
    page = paginator.paginate_queryset(rows, request)
    return cast(Response, paginator.get_paginated_response(msgspec.to_builtins([*map(show, page)])))
