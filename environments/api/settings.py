"""An environment's access, its gate and its secrets."""

from typing import Any, cast

from django.http import QueryDict
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import paging
from accounts.models import User
from accounts.parsing import parse
from environments import lookup, secrets, sharing, yanking
from environments.lookup import Reference
from environments.models import Environment, Secret


class Access(serializers.Serializer[None]):
    private = serializers.BooleanField(required=False)
    public_episodes = serializers.BooleanField(required=False)

    def validate(self, attrs: dict[str, bool]) -> dict[str, bool]:
        if not attrs or self.initial_data.keys() - attrs.keys():
            raise serializers.ValidationError("Give `private`, `public_episodes` or both.")
        return attrs


class Gate(serializers.Serializer[Environment]):
    requires_clean_audit = serializers.BooleanField()


class SecretSerializer(serializers.ModelSerializer[Secret]):
    set_by = serializers.StringRelatedField[Any]()

    class Meta:
        model = Secret
        fields = ["name", "set_by", "set_at"]


class SecretValue(serializers.Serializer[None]):
    value = serializers.CharField(trim_whitespace=False)


@api_view(["GET", "PATCH"])
def access(request: Request, owner: str, name: str) -> Response:
    user, environment = _find(request, owner, name)
    if request.method == "PATCH":
        wanted = parse(Access, request.data, partial=True)
        sharing.change(user, environment, **wanted)
    public_episodes = bool(environment.episodes_public_since)
    return Response({"private": environment.private, "public_episodes": public_episodes})


@api_view(["GET", "PUT"])
def gate(request: Request, owner: str, name: str) -> Response:
    user, environment = _find(request, owner, name)
    if request.method == "PUT":
        # As a plain dict, since DRF takes a box that a form leaves out for false.
        given = request.data.dict() if isinstance(request.data, QueryDict) else request.data
        yanking.set_gate(user, environment, **parse(Gate, given))
    return Response(Gate(environment).data)


@api_view(["GET"])
def secret_list(request: Request, owner: str, name: str) -> Response:
    listed = _find(request, owner, name)[1].secrets.select_related("set_by")
    return Response(paging.page(SecretSerializer(listed, many=True).data))


@api_view(["PUT", "DELETE"])
def secret(request: Request, owner: str, name: str, secret_name: str) -> Response:
    user, environment = _find(request, owner, name)
    if request.method == "DELETE":
        secrets.remove(user, environment, secret_name)
        return Response(status=204)
    given = parse(SecretValue, request.data)
    stored = secrets.put(user, environment, secret_name, given["value"])
    return Response(SecretSerializer(stored).data)


def _find(request: Request, owner: str, name: str) -> tuple[User, Environment]:
    user = cast(User, request.user)
    return user, lookup.find_writable(user, Reference.parse(f"{owner}/{name}"))
