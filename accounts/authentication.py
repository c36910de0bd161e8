"""Tokens, for the routes that Django REST Framework serves."""

from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from accounts import tokens
from accounts.models import User


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None] | None:
        headers = request.headers
        key = tokens.key_from(headers.get("Authorization", ""), headers.get("X-API-Key", ""))
        if not key:
            return None
        if user := tokens.holder(key):
            return tokens.admitted(user, str(request.method), request.path), None
        raise tokens.unauthenticated(key)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
