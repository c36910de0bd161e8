"""A benchmark's leaderboard, tasks, comparisons and reports."""

from collections.abc import Sequence
from typing import Any, cast
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny, IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import User
from accounts.parsing import cleaned, parse
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from evaluations import benchmarks
from evaluations.leaderboards import boards, comparing, difficulty, reports
from evaluations.leaderboards.forms import (
    BoardQuery,
    ComparisonQuery,
    NewReportSerializer,
    RatesQuery,
    ReportSerializer,
    Stretch,
)
from evaluations.models import Benchmark, Report

REPORTS_SHOWN = 100


@api_view(["GET"])
@permission_classes([AllowAny])
def of_environment(request: Request, owner: str, name: str) -> Response:
    query = cleaned(BoardQuery(request.query_params))
    release = lookup.find_ready_release(request.user, Reference.parse(f"{owner}/{name}"))
    offered = boards.choices(request.user, release)
    benchmark = boards.choose(request.user, release, offered, query["benchmark"], query["split"])
    others = [
        {"id": each.id, "title": each.title, "split": each.definition.split, "models": models}
        for each, models in offered
    ]
    release = benchmark.release if benchmark else release
    return Response(_board(request, release, benchmark) | {"benchmarks": others})


@api_view(["GET"])
@permission_classes([AllowAny])
def of_benchmark(request: Request, id: str) -> Response:
    benchmark = benchmarks.find(request.user, id)
    return Response(_board(request, benchmark.release, benchmark))


@api_view(["GET"])
@permission_classes([AllowAny])
def tasks(request: Request, id: str) -> Response:
    board = boards.Board(request.user, benchmarks.find(request.user, id))
    query = cleaned(RatesQuery(request.query_params))
    rates = difficulty.rates(board, query.pop("model"))
    return Response(_page(request, difficulty.arranged(rates, **query)))


@api_view(["GET"])
@permission_classes([AllowAny])
def comparison(request: Request, id: str) -> Response:
    board = boards.Board(request.user, benchmarks.find(request.user, id))
    query = cleaned(ComparisonQuery(request.query_params))
    found, compared = comparing.compare(board, query["first"], query["second"])
    chosen = [task for task in compared if query["better"] in ("", task.better)]
    return Response(msgspec.to_builtins(found) | _page(request, chosen))


class ReportList(generics.ListAPIView[Report]):
    permission_classes = [IsAuthenticatedOrReadOnly]
    serializer_class = ReportSerializer

    def get_queryset(self) -> QuerySet[Report]:
        return reports.of(benchmarks.find(self.request.user, self.kwargs["id"]))

    def post(self, request: Request, id: str) -> Response:
        benchmark = benchmarks.find(request.user, id)
        claim = parse(NewReportSerializer, request.data)
        report = reports.post(cast(User, request.user), benchmark, **claim)
        return Response(ReportSerializer(report).data, 201)


@api_view(["DELETE"])
def report(request: Request, id: UUID) -> Response:
    reports.withdraw(request.user, id)
    return Response(status=204)


def _board(request: Request, release: Release, benchmark: Benchmark | None) -> dict[str, Any]:
    standings = boards.Board(request.user, benchmark).standings if benchmark else []
    claims = reports.of(benchmark)[:REPORTS_SHOWN] if benchmark else Report.objects.none()
    return {
        "environment": str(release.environment),
        "version": release.version,
        "benchmark": benchmark and benchmark.id,
        "page": benchmark and benchmark.get_absolute_url(),
        **paging.page(msgspec.to_builtins(standings)),
        "self_reported": [ReportSerializer(each).data for each in claims],
    }


def _page(request: Request, items: Sequence[object]) -> dict[str, Any]:
    wanted = cleaned(Stretch(request.query_params))
    start = wanted["start"] or 0
    stop = start + (wanted["limit"] or paging.USUAL_PAGE)
    following = paging.next_start(request, stop, len(items))
    return paging.page(msgspec.to_builtins(items[start:stop]), following)
