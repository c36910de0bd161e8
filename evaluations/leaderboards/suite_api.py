from typing import Any, cast

import msgspec
from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny, IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import User
from accounts.parsing import parse
from evaluations.leaderboards import averages, suites
from evaluations.leaderboards.forms import NewSuiteSerializer, SuiteChangeSerializer
from evaluations.models import Member, Suite


class SuiteList(generics.GenericAPIView[Suite]):
    permission_classes = [IsAuthenticatedOrReadOnly]

    def get_queryset(self) -> QuerySet[Suite]:
        return Suite.objects.visible_to(self.request.user).select_related("owner")

    def get(self, request: Request) -> Response:
        return paging.by_cursor(request, self.get_queryset(), _brief)

    def post(self, request: Request) -> Response:
        made = suites.create(cast(User, request.user), **given(NewSuiteSerializer, request.data))
        return Response(_whole(made, suites.members(request.user, made)), 201)


@api_view(["GET", "PATCH", "DELETE"])
@permission_classes([IsAuthenticatedOrReadOnly])
def suite(request: Request, owner: str, suite: str) -> Response:
    user = cast(User, request.user)
    is_reading = request.method not in ("PATCH", "DELETE")
    found = (suites.find if is_reading else suites.find_writable)(user, owner, suite)
    if request.method == "DELETE":
        suites.delete(user, found)
        return Response(status=204)
    if request.method == "PATCH":
        suites.change(user, found, **given(SuiteChangeSerializer, request.data))
    return Response(_whole(found, suites.members(user, found)))


@api_view(["GET"])
@permission_classes([AllowAny])
def leaderboard(request: Request, owner: str, suite: str) -> Response:
    found = suites.find(request.user, owner, suite)
    board = averages.board(request.user, found)
    rows = paging.page(board.ranked) | {"partial": board.partial}
    return Response(_whole(found, board.members) | msgspec.to_builtins(rows))


def given(shape: type[SuiteChangeSerializer], data: Any) -> dict[str, Any]:
    """As `suites.create` and `suites.change` take it."""
    fields = parse(shape, data)
    if "benchmarks" in fields:
        fields["wanted"] = [suites.Wanted(**each) for each in fields.pop("benchmarks")]
    return fields


def _brief(suite: Suite) -> dict[str, Any]:
    return {
        "name": str(suite),
        "description": suite.description,
        "private": suite.private,
        "page": suite.get_absolute_url(),
    }


def _whole(suite: Suite, members: list[Member]) -> dict[str, Any]:
    listed = [
        {"id": each.benchmark_id, "title": str(each.benchmark), "low": each.low, "high": each.high}
        for each in members
    ]
    return _brief(suite) | {"benchmarks": listed, "hidden": suite.members.count() - len(members)}
