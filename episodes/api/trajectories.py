from uuid import UUID

import msgspec
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from episodes import representations
from episodes.models import Episode


class StepQuery(serializers.Serializer[None]):
    start = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=1000)


@api_view(["GET"])
def episode(request: Request, id: UUID) -> Response:
    record = _find(request, id)
    opening = {"messages": record.opening.messages, "task": record.opening.shown_task}
    for_writer = record.release.environment.is_writable_by(request.user)
    return Response({**representations.episode(record, for_writer=for_writer), **opening})


@api_view(["GET"])
def steps(request: Request, id: UUID) -> Response:
    query = StepQuery(data=request.query_params)
    query.is_valid(raise_exception=True)
    start, limit = query.validated_data["start"], query.validated_data["limit"]
    record = _find(request, id)
    found = list(record.steps.filter(seq__gte=start).order_by("seq")[: limit + 1])
    record.refresh_from_db()  # It may have ended since, in one of these steps.
    results = [
        {
            **representations.step(step.transition, record),
            "action": step.action,
            "seconds": step.seconds,
        }
        for step in found[:limit]
    ]
    following = replace_query_param(request.build_absolute_uri(), "start", start + limit)
    more = len(found) > limit
    return Response({"results": msgspec.to_builtins(results), "next": following if more else None})


def _find(request: Request, id: UUID) -> Episode:
    return get_object_or_404(Episode.objects.visible_to(request.user).for_display(), id=id)
