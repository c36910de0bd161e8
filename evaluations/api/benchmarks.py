from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Struct
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import Actor, User
from accounts.parsing import parse, read
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from evaluations import benchmarks
from evaluations.benchmarks import Choices, Text
from evaluations.models import Benchmark

Name = Annotated[str, Meta(max_length=100, pattern=r"^[^\x00]*\Z")]


class NewBenchmark(Choices, kw_only=True):
    environment: Text
    name: Name | None = None


class BenchmarkName(Struct, forbid_unknown_fields=True):
    name: Name


class BenchmarkQuery(serializers.Serializer[None]):
    environment = serializers.CharField(help_text="`OWNER/NAME`, or `OWNER/NAME@VERSION`.")
    limit = serializers.IntegerField(min_value=1, default=paging.USUAL_PAGE)
    cursor = serializers.CharField(default="0", help_text="As `next` gives it.")

    def validate_cursor(self, cursor: str) -> int:
        if not (cursor.isdecimal() and len(cursor) < 10):
            raise paging.bad_cursor()
        return int(cursor)


class BenchmarkSerializer(serializers.Serializer[Benchmark]):
    id = serializers.CharField()
    environment = serializers.CharField(source="release.environment")
    version = serializers.CharField(source="release.version")
    title = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    default = serializers.BooleanField(source="is_default")
    held_out = serializers.BooleanField(source="is_held_out")
    trials = serializers.IntegerField(source="size", help_text="Tasks times rollouts.")
    definition = serializers.SerializerMethodField()
    page = serializers.CharField(source="get_absolute_url")

    def get_definition(self, benchmark: Benchmark) -> dict[str, Any]:
        return cast(dict[str, Any], msgspec.to_builtins(benchmark.definition))


@api_view(["GET", "POST"])
@permission_classes([IsAuthenticatedOrReadOnly])
def benchmark_list(request: Request) -> Response:
    if request.method == "POST":
        user, wanted = cast(User, request.user), read(request, NewBenchmark)
        made = benchmarks.create(user, release_of(user, wanted.environment), wanted, wanted.name)
        return Response(BenchmarkSerializer(made).data, 201)
    query = parse(BenchmarkQuery, request.query_params)
    found = benchmarks.of_release(request.user, release_of(request.user, query["environment"]))
    start, stop = query["cursor"], query["cursor"] + min(query["limit"], paging.LARGEST_PAGE)
    following = paging.link(request, "cursor", stop) if found[stop:] else None
    listed = BenchmarkSerializer(found[start:stop], many=True).data  # type: ignore[arg-type]
    return Response(paging.page(listed, following))


@api_view(["GET", "PATCH"])
@permission_classes([IsAuthenticatedOrReadOnly])
def benchmark(request: Request, id: str) -> Response:
    found = benchmarks.find(request.user, id)
    if request.method == "PATCH":
        name = read(request, BenchmarkName).name
        benchmarks.rename(cast(User, request.user), found, name)
    return Response(BenchmarkSerializer(found).data)


def release_of(actor: Actor, environment: str) -> Release:
    return lookup.find_ready_release(actor, Reference.parse(environment, actor.get_username()))
