from uuid import UUID

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny, IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access, paging
from accounts.models import Scope
from accounts.parsing import parse
from environments.downloads import paced
from episodes.models import Episode, Status
from episodes.showing import documents, trajectories
from episodes.showing.scores import Sight
from rollyard import HubError

BYTES_A_REPLY = 32_000_000


class StepQuery(serializers.Serializer[None]):
    start = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=1000)


class Labels(serializers.Serializer[None]):
    model = serializers.CharField(max_length=200, allow_blank=True, allow_null=True)


@api_view(["GET", "PATCH"])
@permission_classes([IsAuthenticatedOrReadOnly])
def episode(request: Request, id: UUID) -> Response:
    record = trajectories.find(request.user, id)
    if request.method == "PATCH":
        _label(request, record)
    return Response(documents.episode(record, request.user))


@api_view(["GET"])
@permission_classes([AllowAny])
def steps(request: Request, id: UUID) -> Response:
    query = parse(StepQuery, request.query_params)
    start, limit = query["start"], query["limit"]
    record = trajectories.find(request.user, id)
    found = trajectories.read(record, start, limit, BYTES_A_REPLY)
    stop, sight = start + len(found), Sight.of(request.user, record.release)
    following = paging.next_start(request, stop, trajectories.length(record))
    return Response(paging.page((documents.step(each, record, sight) for each in found), following))


@api_view(["GET"])
@permission_classes([AllowAny])
def download(request: Request, id: UUID) -> StreamingHttpResponse:
    record = trajectories.find(request.user, id)
    trajectories.require_kept(record)
    head, sight = documents.episode(record, request.user), Sight.of(request.user, record.release)
    content = paced(documents.whole(record, head, sight))
    headers = {"Content-Disposition": content_disposition_header(True, f"episode-{id}.json")}
    return StreamingHttpResponse(content, content_type="application/json", headers=headers)


def _label(request: Request, record: Episode) -> None:
    access.require_scope(request.user, Scope.PLAY)
    if record.player_id != request.user.pk:
        detail = "Only an episode's player may name its model."
        raise HubError(403, "forbidden", detail, "Use a token of the user who started it.")
    labels = parse(Labels, request.data)
    if others := [name for name in request.data if name != "model"]:
        detail = f"Only `model` can change, and not {others[0][:100]!r}."
        raise HubError(422, "invalid", detail, "Send `model` alone.")
    record.model = labels["model"] or ""
    if not Episode.objects.filter(id=record.id, status=Status.RUNNING).update(model=record.model):
        detail = "The episode has ended, and an ended episode never changes."
        raise HubError(409, "episode_ended", detail, "Name the model before the last step.")
