from typing import cast
from uuid import UUID

import msgspec
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny, IsAuthenticatedOrReadOnly
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import User
from accounts.parsing import Strict, parse, read
from audits import accepting, documents, starting
from audits.findings import Scope
from audits.models import Audit
from environments import lookup
from environments.lookup import Reference
from environments.models import Release
from rollyard import HubError


class VersionQuery(serializers.Serializer[None]):
    version = serializers.CharField(
        max_length=64, required=False, allow_blank=True, help_text="By default, the latest."
    )


class NamedFindings(Strict):
    check = serializers.CharField(max_length=100)
    variants = serializers.ListField(
        child=serializers.CharField(max_length=200),
        max_length=1000,
        default=list,
        help_text="By default, all that it is found in.",
    )


class NewAcceptance(NamedFindings):
    reason = serializers.CharField()


@api_view(["GET", "POST"])
@permission_classes([IsAuthenticatedOrReadOnly])
def report(request: Request, owner: str, name: str) -> Response:
    release = _find(request, owner, name)
    if request.method != "POST":
        return _reply(documents.of_release(request.user, release))
    started = starting.start(cast(User, request.user), release, _scope(request))
    return _reply(documents.of_audit(request.user, started), 201)


@api_view(["GET"])
@permission_classes([AllowAny])
def audit(request: Request, id: UUID) -> Response:
    audits = Audit.objects.visible_to(request.user).select_related("job", "release")
    return _reply(documents.of_audit(request.user, get_object_or_404(audits, id=id)))


@api_view(["GET"])
@permission_classes([AllowAny])
def audit_list(request: Request, owner: str, name: str) -> Response:
    release = _find(request, owner, name)
    sees_code = release.is_open_to(request.user)
    audits = release.audits.for_lists()
    return paging.by_cursor(request, audits, lambda each: documents.listed(each, sees_code))


@api_view(["POST"])
def accept(request: Request, owner: str, name: str) -> Response:
    user, release = cast(User, request.user), _find(request, owner, name)
    accepting.accept(user, release, **parse(NewAcceptance, request.data))
    return _reply(documents.of_release(user, release))


@api_view(["POST"])
def withdraw(request: Request, owner: str, name: str) -> Response:
    user, release = cast(User, request.user), _find(request, owner, name)
    accepting.withdraw(user, release, **parse(NamedFindings, request.data))
    return _reply(documents.of_release(user, release))


def _find(request: Request, owner: str, name: str) -> Release:
    reference = Reference.parse(f"{owner}/{name}")
    version = parse(VersionQuery, request.query_params).get("version") or reference.version
    return lookup.find_release(request.user, reference._replace(version=version))


def _scope(request: Request) -> Scope:
    scope = read(request, Scope)
    if scope.production_sample == [] or scope.production_tools == []:
        detail = "What is given of production is empty."
        raise HubError(422, "invalid", detail, "Give at least one item, or leave the list out.")
    return scope


def _reply(document: documents.Outcomes, status: int = 200) -> Response:
    return Response(msgspec.to_builtins(document), status)
