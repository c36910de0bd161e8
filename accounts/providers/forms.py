from typing import Any

from allauth.socialaccount.forms import SignupForm

from accounts.forms import NAME_RULE, HubWording


class NameForm(HubWording, SignupForm):  # type: ignore[misc]
    """All that a newcomer from a provider is asked."""

    wording = {"username": ("Name", NAME_RULE)}

    def _get_signup_fields(self, kwargs: dict[str, Any]) -> Any:
        del kwargs["email_required"]  # allauth would insist on a field for it, even when false.
        return super()._get_signup_fields(kwargs)
