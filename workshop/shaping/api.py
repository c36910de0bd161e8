from typing import Annotated, cast
from uuid import UUID

import msgspec
from msgspec import Meta, Struct
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import User
from accounts.parsing import read
from environments import lookup as environments
from environments.api.serializers import ReleaseSerializer
from environments.lookup import Reference
from workshop import api, lookup
from workshop.shaping import publishing, starting
from workshop.shaping.plans import Plan

Name = Annotated[str, Meta(max_length=300)]


class NewShapingRun(Plan, kw_only=True):
    environment: Name
    model: Name | None = None


class ShapedRelease(Struct, forbid_unknown_fields=True):
    round: Annotated[int | None, Meta(description="By default, the best.")] = None
    name: Annotated[Name, Meta(description="By default, the environment's own.")] = ""
    version: Annotated[Name, Meta(description="By default, the next minor version.")] = ""


@api_view(["POST"])
def start(request: Request) -> Response:
    user, wanted = cast(User, request.user), read(request, NewShapingRun)
    reference = Reference.parse(wanted.environment, user.username)
    release = environments.find_ready_release(user, reference)
    plan = Plan(**{name: getattr(wanted, name) for name in Plan.__struct_fields__})
    return api.shown(starting.start(user, release, wanted.model, plan), 201)


@api_view(["POST"])
def publish(request: Request, id: UUID) -> Response:
    user = cast(User, request.user)
    run, wanted = lookup.find(user, id), read(request, ShapedRelease)
    release = publishing.publish(user, run, **msgspec.structs.asdict(wanted))
    return Response(ReleaseSerializer(release, context={"request": request}).data, 201)
