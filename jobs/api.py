from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.parsing import parse
from jobs import lifecycle
from jobs.models import Job


class JobSerializer(serializers.ModelSerializer[Job]):
    class Meta:
        model = Job
        fields = [
            *("id", "kind", "status", "stage", "progress", "error", "pause_reason"),
            *("created_at", "ended_at"),
        ]


class LogQuery(serializers.Serializer[None]):
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, default=0)


@api_view(["GET"])
def detail(request: Request, id: UUID) -> Response:
    query = parse(LogQuery, request.query_params)
    job = get_object_or_404(Job.objects.visible_to(request.user), id=id)
    log, cursor = job.log_after(query["after"])
    return Response({**JobSerializer(job).data, "log": log, "cursor": cursor})


@api_view(["POST"])
def cancel(request: Request, id: UUID) -> Response:
    job = get_object_or_404(Job.objects.visible_to(request.user), id=id)
    lifecycle.cancel(job)
    job.refresh_from_db()
    return Response(JobSerializer(job).data)
