"""A chart's arithmetic, for the database to do."""

from django.db.models import Expression, F, FloatField
from django.db.models.functions import Cast, NullIf

from charts.measures import Measure
from charts.spans import Span


def value_of(measure: Measure) -> Expression:
    return Cast(measure.above, FloatField()) / NullIf(F(measure.below), 0)


def column_in(span: Span) -> Expression:
    return (F("step") - span.first) / span.width
