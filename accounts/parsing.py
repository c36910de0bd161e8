"""The one way to read what a caller sent: its values, or a 422 that names each wrong field."""

from typing import Any

from django.forms import Form
from rest_framework.serializers import Serializer

from rollyard import HubError


def parse(shape: type[Serializer[Any]], data: Any, **options: Any) -> dict[str, Any]:
    (given := shape(data=data, **options)).is_valid(raise_exception=True)
    return dict(given.validated_data)


def cleaned(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        complaints = (
            f"`{name}`: {message}" if name in form.fields else str(message)
            for name, messages in form.errors.items()
            for message in messages
        )
        raise HubError(422, "invalid", " ".join(complaints))
    return form.cleaned_data
