from typing import Any

from django import forms
from django.core.exceptions import BadRequest


def parse(query: forms.Form) -> dict[str, Any]:
    if not query.is_valid():
        raise BadRequest(f"`{next(iter(query.errors))}` is not valid.")
    return query.cleaned_data
