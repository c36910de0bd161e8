"""Every list of the API is `{"results", "next"}`, and `limit` is the size of a page.

Rows of a table go by `cursor`, since more arrive while they are read. What has fixed positions,
such as tasks and steps, goes by `start`.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from rollyard import HubError

Row = TypeVar("Row", bound=Model)

USUAL_PAGE = 100
LARGEST_PAGE = 1000
NEWEST_FIRST = "-created_at"


class Cursor(CursorPagination):
    """Every `ListAPIView` has it. Newest first, unless the view has an `ordering`."""

    ordering = NEWEST_FIRST
    page_size = USUAL_PAGE
    page_size_query_param = "limit"
    max_page_size = LARGEST_PAGE

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        self.ordering = getattr(view, "ordering", self.ordering)
        try:
            return super().paginate_queryset(queryset, request, view) or []
        except (NotFound, ValidationError, ValueError, OverflowError):
            raise bad_cursor() from None

    def get_paginated_response(self, data: Any) -> Response:
        return Response(page(data, self.get_next_link()))


def by_cursor(
    request: Request,
    rows: QuerySet[Row],
    show: Callable[[Row], object],
    ordering: str = NEWEST_FIRST,
) -> Response:
    """The page that was asked for, where rows are shown by a function and not a serializer."""
    cursor = Cursor()
    cursor.ordering = ordering
    shown = [show(row) for row in cursor.paginate_queryset(rows, request)]
    return cursor.get_paginated_response(msgspec.to_builtins(shown))


def page(results: Iterable[object], next: str | None = None) -> dict[str, Any]:
    return {"results": list(results), "next": next}


def next_start(request: Request, stop: int, length: int) -> str | None:
    """The address of what follows `stop`, if anything does."""
    return link(request, "start", stop) if stop < length else None


def link(request: Request, parameter: str, place: object) -> str:
    return replace_query_param(request.build_absolute_uri(), parameter, str(place))


def bad_cursor() -> HubError:
    hint = "Follow the `next` of the last page, or leave `cursor` out to start again."
    return HubError(404, "not_found", "Invalid cursor.", hint)
