"""What the catalogue's pages and routes take in a URL, read in the same way for both."""

from typing import Any

from django import forms
from django.http import QueryDict

from accounts.parsing import cleaned
from environments.browsing.catalogue import Search

MOST_TAGS = 20


class _Text(forms.CharField):
    def __init__(self) -> None:
        super().__init__(required=False, max_length=200)


class _Label(_Text):
    def to_python(self, value: Any) -> str:
        return str(super().to_python(value)).lower()


class _Tags(forms.Field):
    widget = forms.MultipleHiddenInput

    def clean(self, value: list[str]) -> tuple[str, ...]:
        if len(value) > MOST_TAGS:
            raise forms.ValidationError(f"Give {MOST_TAGS} at most.")
        tags = (_Label().clean(tag) for tag in value)
        return tuple(dict.fromkeys(filter(None, tags)))


class SearchQuery(forms.Form):
    q = _Text()
    owner = _Label()
    format = _Label()
    task_type = _Label()
    tag = _Tags()


class TasksQuery(forms.Form):
    variant = _Text()
    split = _Text()
    index = forms.IntegerField(required=False)


def search(query: QueryDict) -> Search:
    return Search(**cleaned(SearchQuery(query)))
