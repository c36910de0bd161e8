from datetime import timedelta
from typing import Any

from allauth.account import forms as allauth
from django import forms

from accounts import invitations, owners
from accounts.models import Role, Scope
from accounts.names import LONGEST

NAME_RULE = "Lower-case letters, digits and hyphens. It cannot be changed later."
PASSWORD_RULE = "At least 8 characters, and not a common one."
AS_TYPED = {"autocapitalize": "none", "spellcheck": "false"}


class HubWording(forms.Form):
    """allauth's forms, in the hub's words."""

    wording: dict[str, tuple[str, str]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.label, field.help_text = self.wording[name]
            field.widget.attrs.pop("placeholder", None)
            field.widget.attrs |= AS_TYPED
        next(iter(self.fields.values())).widget.attrs["autofocus"] = True


class LoginForm(HubWording, allauth.LoginForm):  # type: ignore[misc]
    wording = {"login": ("Name", ""), "password": ("Password", "")}

    def add_prefix(self, field_name: str) -> str:
        """The name is posted as `username`, as it is when signing up."""
        return "username" if field_name == "login" else field_name


class SignupForm(HubWording, allauth.SignupForm):  # type: ignore[misc]
    wording = {
        "username": ("Name", NAME_RULE),
        "password1": ("Password", PASSWORD_RULE),
        "password2": ("Password again", ""),
    }


class SetPasswordForm(HubWording, allauth.SetPasswordForm):  # type: ignore[misc]
    wording = {
        "password1": ("New password", PASSWORD_RULE),
        "password2": ("New password again", ""),
    }


class ChangePasswordForm(HubWording, allauth.ChangePasswordForm):  # type: ignore[misc]
    wording = {"oldpassword": ("Current password", ""), **SetPasswordForm.wording}


class TokenForm(forms.Form):
    name = forms.CharField(
        label="Name of a new token",
        max_length=100,
        widget=forms.TextInput({"placeholder": "laptop", "autocomplete": "off"}),
    )
    lifetime = forms.TypedChoiceField(
        label="Expires",
        choices=[*((n, f"In {n} days") for n in (7, 30, 90)), (365, "In a year"), (0, "Never")],
        coerce=lambda days: timedelta(days=int(days)) or None,
        initial=90,
    )
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices,
        initial=[Scope.READ, Scope.PLAY, Scope.WRITE],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one scope."},
    )


class OrganisationForm(forms.Form):
    name = forms.CharField(
        label="Name of a new organisation",
        help_text=NAME_RULE,
        max_length=LONGEST,
        widget=forms.TextInput({"autocomplete": "off", **AS_TYPED}),
    )

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"].lower()
        owners.validate_free(name)
        return name


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        choices=[(label, label) for label in Role.labels], coerce=Role.named
    )


class MemberForm(RoleForm):
    name = forms.CharField(
        label="Add a user",
        max_length=LONGEST,
        widget=forms.TextInput({"placeholder": "their name", "autocomplete": "off", **AS_TYPED}),
    )


class InvitationForm(forms.Form):
    note = forms.CharField(
        label="Whom it is for",
        max_length=100,
        required=False,
        widget=forms.TextInput({"placeholder": "an optional note", "autocomplete": "off"}),
    )
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[(1, "In a day"), (7, "In 7 days"), (30, "In 30 days")],
        coerce=int,
        initial=invitations.DAYS,
    )


class MemberInvitationForm(InvitationForm, RoleForm):
    field_order = ["note", "role", "days"]
