"""What the pages and routes take. A query is read in the same way for both."""

from typing import Any

from django import forms
from django.core.validators import URLValidator
from rest_framework import serializers

from accounts.parsing import Number
from evaluations.leaderboards import comparing, difficulty
from evaluations.models import Report

LARGEST = 1e100


def _choice(*choices: str) -> forms.ChoiceField:
    return forms.ChoiceField(choices=[(each, each) for each in choices], required=False)


def _text(**options: Any) -> forms.CharField:
    return forms.CharField(max_length=200, **options)


class BoardQuery(forms.Form):
    benchmark = _text(required=False)
    split = _text(required=False)


class IndexQuery(forms.Form):
    q = _text(required=False)


class RatesQuery(forms.Form):
    model = _text(required=False)
    verdict = _choice(*difficulty.VERDICTS)
    order = _choice("index", "hardest", "easiest")


class ComparisonQuery(forms.Form):
    first = _text()
    second = _text()
    better = _choice(*comparing.OUTCOMES)


class Stretch(forms.Form):
    start = forms.IntegerField(min_value=0, required=False)
    limit = forms.IntegerField(min_value=1, max_value=1000, required=False)


def _score(**options: Any) -> Number:
    return Number(min_value=-LARGEST, max_value=LARGEST, **options)


class NewReportSerializer(serializers.Serializer[Report]):
    model = serializers.CharField(max_length=200)
    harness = serializers.CharField(max_length=200, help_text="What ran it, with its version.")
    score = _score()
    url = serializers.CharField(
        max_length=500,
        default="",
        allow_blank=True,
        help_text="Where its logs are.",
    )
    notes = serializers.CharField(max_length=1000, default="", allow_blank=True)

    def validate_url(self, url: str) -> str:
        if url:
            URLValidator(["http", "https"])(url)
        return url


class ReportSerializer(NewReportSerializer):
    id = serializers.UUIDField(read_only=True)
    benchmark = serializers.CharField(source="benchmark_id", read_only=True)
    reported_by = serializers.CharField(source="created_by.username", read_only=True)
    created_at = serializers.DateTimeField(read_only=True)


class SuiteMemberSerializer(serializers.Serializer[None]):
    id = serializers.CharField(max_length=200)
    low = _score(default=None, allow_null=True, help_text="Counts as 0. Its range's, if absent.")
    high = _score(default=None, allow_null=True, help_text="Counts as 1.")

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({"id": data} if isinstance(data, str) else data)


class SuiteChangeSerializer(serializers.Serializer[None]):
    description = serializers.CharField(max_length=500, required=False, allow_blank=True)
    private = serializers.BooleanField(required=False)
    benchmarks = SuiteMemberSerializer(many=True, required=False)


class NewSuiteSerializer(SuiteChangeSerializer):
    name = serializers.CharField(max_length=200, help_text="`owner/name`, or a name of your own.")
    benchmarks = SuiteMemberSerializer(many=True)
