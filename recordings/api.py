from typing import cast
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import generics
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.addresses import hub_url
from accounts.models import Actor, User
from accounts.parsing import parse
from episodes.api import exports
from inference.shapes import Json
from recordings import lifecycle, outcomes, representations, sequences, storing
from recordings.exports import choosing, streaming
from recordings.models import Recording
from recordings.serializers import (
    ExportQuery,
    NewRecording,
    RecordingQuery,
    RecordingSerializer,
    SequenceQuery,
)

# A page ends with the sequence that passes this.
PAGE_TOKENS = 500_000


class RecordingList(generics.ListAPIView[Recording]):
    serializer_class = RecordingSerializer

    def get_queryset(self) -> QuerySet[Recording]:
        wanted = parse(RecordingQuery, self.request.query_params)
        return Recording.objects.visible_to(self.request.user).filter(**wanted).with_parts()

    def post(self, request: Request) -> Response:
        made, key = lifecycle.begin(cast(User, request.user), **parse(NewRecording, request.data))
        way_in = {"base_url": f"{hub_url(request)}/recordings/{made.id}/v1", "api_key": key}
        return Response(RecordingSerializer(made).data | way_in, 201)


@api_view(["GET", "DELETE"])
def recording(request: Request, id: UUID) -> Response:
    found = find(request.user, id)
    if request.method == "DELETE":
        lifecycle.delete(cast(User, request.user), found)
        return Response(status=204)
    return Response(RecordingSerializer(found).data)


@api_view(["POST"])
def close(request: Request, id: UUID) -> Response:
    lifecycle.close(cast(User, request.user), found := find(request.user, id))
    return Response(RecordingSerializer(found).data)


@api_view(["GET"])
def sequence_list(request: Request, id: UUID) -> Response:
    found, query = find(request.user, id), parse(SequenceQuery, request.query_params)
    start, size = query["start"], min(query["limit"], paging.LARGEST_PAGE)
    strands = sequences.strands(storing.load(found))
    outcome = outcomes.of(request.user, found.episode)
    results, tokens = list[Json](), 0
    for number, strand in enumerate(strands[start : start + size], start):
        results.append(representations.sequence(found, number, strand, outcome))
        if (tokens := tokens + strand.length) >= PAGE_TOKENS:
            break
    following = paging.next_start(request, start + len(results), len(strands))
    return Response(paging.page(results, following))


class Export(exports.AnyAccept):
    def get(self, request: Request, extension: str) -> StreamingHttpResponse:
        format = exports.format_named(extension, streaming.FORMATS)
        query = parse(ExportQuery, request.query_params)
        receipt = query.pop("receipt")
        choice = choosing.choose(request.user, **query)
        pieces = streaming.pieces(format, choice, receipt=receipt)
        name = f"sequences.{extension}"
        return exports.download(pieces, name, format.content_type, choice.left_out())


@api_view(["GET"])
def image(request: Request, id: UUID, sha256: str) -> HttpResponse:
    if (holder := find(request.user, id)).expired_at:
        raise storing.Expired(holder)
    found = get_object_or_404(holder.images, sha256=sha256)
    with found.file.open() as file:
        return HttpResponse(file.read(), content_type=found.media_type)


def find(actor: Actor, id: UUID) -> Recording:
    return get_object_or_404(Recording.objects.visible_to(actor).with_parts(), id=id)
