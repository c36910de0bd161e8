from typing import cast

import msgspec
from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access
from accounts.models import Role, User
from accounts.parsing import parse
from inference import checking, lookup, registry
from inference.models import Model
from inference.serializers import ModelChange, ModelSerializer, NewCheck, NewModel


class ModelList(generics.ListAPIView[Model]):
    serializer_class = ModelSerializer

    def get_queryset(self) -> QuerySet[Model]:
        return Model.objects.visible_to(self.request.user).registered().select_related()

    def post(self, request: Request) -> Response:
        added = registry.add(cast(User, request.user), **parse(NewModel, request.data))
        return Response(ModelSerializer(added).data, 201)


@api_view(["GET", "PATCH", "DELETE"])
def model(request: Request, owner: str, name: str) -> Response:
    user = cast(User, request.user)
    found = lookup.find(user, f"{owner}/{name}")
    if request.method == "DELETE":
        registry.retire(user, found)
        return Response(status=204)
    if request.method == "PATCH":
        access.require_role(user, found.owner, Role.WRITER)
        found = registry.change(user, found, **parse(ModelChange, request.data))
    return Response(ModelSerializer(found).data)


@api_view(["POST"])
def check(request: Request, owner: str, name: str) -> Response:
    user = cast(User, request.user)
    found = lookup.find(user, f"{owner}/{name}")
    outcome = checking.check(user, found, **parse(NewCheck, request.data))
    return Response(msgspec.to_builtins(outcome))
