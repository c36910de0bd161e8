"""The hub's rules, where django-allauth asks for them."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.core.exceptions import ImproperlyConfigured, PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from accounts import activity, owners, signups
from accounts.models import User
from rollyard import HubError


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That name and password do not match.",
        "too_many_login_attempts": "Too many logins have failed. Try again in five minutes.",
        "enter_current_password": "That is not your current password.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return signups.is_open(request)

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        return reverse("invitation" if signups.held(request) else "home")

    def is_safe_url(self, url: str) -> bool:
        """Only paths. allauth's own check raises at a malformed host."""
        return url.startswith("/") and url_has_allowed_host_and_scheme(url, None)

    def clean_username(self, username: str, shallow: bool = False) -> str:
        owners.validate_free(username.lower())
        return username.lower()

    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)
        signups.admit(request, user)
        return user

    def set_password(self, user: User, password: str) -> None:
        user.set_password(password)
        with transaction.atomic():
            user.save(update_fields=["password"])
            activity.record(user, "changed", "their password", user.owner)

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        raise HubError(403, "deactivated", "This account is deactivated.", "Ask the operator.")

    def get_client_ip(self, request: HttpRequest) -> str:
        try:
            return str(super().get_client_ip(request))
        except (ImproperlyConfigured, PermissionDenied):  # X-Forwarded-For is short or malformed.
            return str(request.META["REMOTE_ADDR"])

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: str) -> str:
        """allauth's includes the Host header, so each spelling of that would get fresh guesses."""
        return credentials.get("username", "").lower()
