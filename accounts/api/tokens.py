from datetime import timedelta
from typing import cast

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import generics
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import access, keys, memberships, tokens
from accounts.api.serializers import NewToken, OwnerSerializer, TokenSerializer
from accounts.models import Scope, Token, User
from accounts.parsing import parse


@api_view(["GET"])
def me(request: Request) -> Response:
    user = cast(User, request.user)
    facts = {
        "name": user.username,
        "operator": user.is_superuser,
        "scopes": [scope.value for scope in Scope if access.has_scope(user, scope)],
        "expires_at": user.token_expires_at,
        "owners": OwnerSerializer(memberships.of_user(user), many=True).data,
    }
    return Response(facts)


class TokenList(generics.ListAPIView[Token]):
    serializer_class = TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return tokens.listed(_administrator(self.request))

    def post(self, request: Request) -> Response:
        user, wanted = _administrator(request), parse(NewToken, request.data)
        lifetime = wanted["days"] and timedelta(days=wanted["days"])
        key = tokens.issue(user, wanted["name"], wanted["scopes"], lifetime)
        made = TokenSerializer(user.tokens.get(digest=keys.digest(key))).data
        return Response({**made, "token": key}, 201, headers={"Cache-Control": "no-store"})


@api_view(["DELETE"])
def revoke(request: Request, id: int) -> Response:
    user = _administrator(request)
    tokens.revoke(user, get_object_or_404(tokens.listed(user), id=id))
    return Response(status=204)


def _administrator(request: Request) -> User:
    access.require_scope(request.user, Scope.ADMIN)
    return cast(User, request.user)
