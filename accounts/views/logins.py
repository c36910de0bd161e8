"""allauth's pages, with the hub's forms."""

from typing import Any

from allauth.account import views as allauth
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import Form
from django.http import HttpResponse
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_http_methods

from accounts import forms, signups

# allauth would take a PUT for a POST.
form_methods = method_decorator(require_http_methods(["GET", "HEAD", "POST"]), "dispatch")


@form_methods
class Login(allauth.LoginView):  # type: ignore[misc]
    form_class = forms.LoginForm

    def get_context_data(self, **kwargs: Any) -> Any:
        invitation, may_sign_up = signups.held(self.request), signups.is_open(self.request)
        return super().get_context_data(invitation=invitation, may_sign_up=may_sign_up, **kwargs)

    def form_invalid(self, form: Form) -> Any:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, "too_many_login_attempts"):
            response.status_code = 429
        return response


@form_methods
class Signup(allauth.SignupView):  # type: ignore[misc]
    form_class = forms.SignupForm

    def get_context_data(self, **kwargs: Any) -> Any:
        return super().get_context_data(invitation=signups.held(self.request), **kwargs)

    def closed(self) -> HttpResponse:
        raise signups.closed()


@form_methods
class ChangePassword(allauth.PasswordChangeView):  # type: ignore[misc]
    form_class = forms.ChangePasswordForm
    template_name = "account/password.html"


@form_methods
class SetPassword(allauth.PasswordSetView):  # type: ignore[misc]
    """For a user who came through a provider, and has none."""

    form_class = forms.SetPasswordForm
    template_name = "account/password.html"
