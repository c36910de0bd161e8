from typing import cast

import msgspec
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from accounts.parsing import Number, parse
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from episodes.health import marking, reports


class HealthQuery(serializers.Serializer[None]):
    version = serializers.CharField(required=False, allow_blank=True, max_length=200)


class HealthSettings(serializers.Serializer[None]):
    threshold = Number(
        min_value=0,
        max_value=1,
        allow_null=True,
        help_text="For every release. With 1 none is marked, and null is the hub's default.",
    )


@api_view(["GET", "PATCH"])
@permission_classes([IsAuthenticatedOrReadOnly])
def health(request: Request, owner: str, name: str) -> Response:
    release = _find(request, owner, name)
    if request.method == "PATCH":
        wanted = parse(HealthSettings, request.data)
        marking.set_threshold(cast(User, request.user), release.environment, **wanted)
        release.refresh_from_db(fields=["unhealthy_since", "unhealthy_reason"])
    return _report(request, release)


@api_view(["POST"])
def clear(request: Request, owner: str, name: str) -> Response:
    marking.clear(cast(User, request.user), release := _find(request, owner, name))
    return _report(request, release)


def _find(request: Request, owner: str, name: str) -> Release:
    version = parse(HealthQuery, request.query_params).get("version")
    named = f"{owner}/{name.partition('@')[0]}@{version}" if version else f"{owner}/{name}"
    return lookup.find_release(request.user, Reference.parse(named))


def _report(request: Request, release: Release) -> Response:
    return Response(msgspec.to_builtins(reports.report(request.user, release)))
