"""The one way to read what a caller sent: its values, or a 422 that names each wrong field."""

import json
import math
from collections.abc import Iterator
from typing import Any, TypeVar

from django.forms import Form
from django.http import QueryDict
from msgspec import Struct
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.serializers import FloatField, Serializer, ValidationError

from accounts.decoding import decode, quoted, what_it_takes
from rollyard import HubError

Shape = TypeVar("Shape", bound=Struct)


class Number(FloatField):
    """Finite, and not a boolean."""

    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool) or not math.isfinite(number := super().to_internal_value(data)):
            self.fail("invalid")
        return number


class Strict(Serializer[Any]):
    """A misspelt field would otherwise be dropped in silence."""

    def to_internal_value(self, data: Any) -> Any:
        values = super().to_internal_value(data)
        if unknown := sorted(data.keys() - self.fields.keys()):
            complaint = f"There is no field {unknown[0][:100]!r}."
            raise ValidationError({"non_field_errors": [complaint]})
        return values


def parse(shape: type[Serializer[Any]], data: Any, **options: Any) -> dict[str, Any]:
    if not (given := shape(data=data, **options)).is_valid():
        hint = what_it_takes({name: field.required for name, field in given.fields.items()})
        raise HubError(422, "invalid", " ".join(_complaints(given.errors)), hint)
    return dict(given.validated_data)


def cleaned(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        wrong = quoted(name for name in form.errors if name in form.fields)
        hint = f"Correct {wrong or 'that'}, and try again."
        raise HubError(422, "invalid", " ".join(_complaints(form.errors)), hint)
    return form.cleaned_data


def read(request: Request, shape: type[Shape]) -> Shape:
    """A body with nested parts, read as the step path reads one, and refused in the same words."""
    if isinstance(request.data, QueryDict) and request.data:
        raise UnsupportedMediaType(request.content_type)
    try:
        content = json.dumps(request.data, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        detail = "The body has half a character: one of a pair of surrogates."
        raise HubError(400, "malformed", detail, "Send whole characters.") from None
    return decode(content, shape)


def _complaints(errors: Any, field: str = "") -> Iterator[str]:
    if isinstance(errors, dict):
        for name, inner in errors.items():
            is_a_field = isinstance(name, str) and name not in ("non_field_errors", "__all__")
            yield from _complaints(inner, f"`{name}`: " if is_a_field else field)
    elif isinstance(errors, list):
        for inner in errors:
            yield from _complaints(inner, field)
    else:
        yield f"{field}{errors}"
